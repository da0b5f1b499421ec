# x-vof stands in for the firmware, which would take longer than the kernel.
ppc64le.system := qemu-system-ppc64 -M pseries,x-vof=on -cpu power9
ppc64le.system_package := qemu-system-ppc
ppc64le.console := hvc0
ppc64le.kernel := powerpc64le
ppc64le.kernel_page_size := 65536
