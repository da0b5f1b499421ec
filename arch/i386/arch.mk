i386.triple := i686-linux-gnu
i386.debian := i386
