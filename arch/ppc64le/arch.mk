ppc64le.triple := powerpc64le-linux-gnu
ppc64le.debian := ppc64el
ppc64le.main := yes
