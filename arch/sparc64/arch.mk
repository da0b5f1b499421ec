sparc64.triple := sparc64-linux-gnu
sparc64.debian := sparc64
