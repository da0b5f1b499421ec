# QEMU's own algorithm for signatures is many times faster than the architected one.
aarch64.system := qemu-system-aarch64 -M virt -cpu max,pauth-impdef=on
aarch64.system_package := qemu-system-arm
aarch64.console := ttyAMA0
aarch64.kernel := arm64
