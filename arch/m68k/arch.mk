m68k.triple := m68k-linux-gnu
m68k.debian := m68k
