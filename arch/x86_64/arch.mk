x86_64.triple := x86_64-linux-gnu
x86_64.debian := amd64
x86_64.main := yes
