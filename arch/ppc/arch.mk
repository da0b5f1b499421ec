ppc.triple := powerpc-linux-gnu
ppc.debian := powerpc
