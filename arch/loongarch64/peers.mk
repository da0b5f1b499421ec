# Debian 12's gdb-multiarch is built without this target.
UNKNOWN_TO_GDB += loongarch64
