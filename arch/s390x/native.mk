# Under QEMU 7.2, a branch that is single-stepped stops at the next instruction and not at its target.
# Under 10.0 it runs one instruction too many: a taken one needs kernel/stepping.c, and another unchained blocks.
s390x.system := qemu-system-s390x -M s390-ccw-virtio -cpu max -d nochain
s390x.system_package := qemu-system-s390x
s390x.system_suite := stable
s390x.console := ttysclp0
s390x.kernel := s390x
s390x.kernel_link := arch/s390x/kernel/stepping.c -Wl,--wrap=ptrace
