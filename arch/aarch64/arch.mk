aarch64.triple := aarch64-linux-gnu
aarch64.debian := arm64
aarch64.main := yes
