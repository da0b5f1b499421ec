sparc64.triple := sparc64-linux-gnu
sparc64.debian := sparc64
sparc64.page_size := 8192
sparc64.linkers := bfd
