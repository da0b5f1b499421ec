# `make check-kernel` runs the native engine on Debian's kernels under qemu-system. A target takes
# part if it has an arch/NAME/native.mk, which sets:
#   NAME.system, NAME.system_package   the emulator with its options, and Debian's package of it
#   NAME.system_suite                  a suite to unpack that from, if the installed one may be too old
#   NAME.console, NAME.kernel          the kernel's first serial port, and its package's flavour
#   NAME.kernel_page_size              if not 4096
#   NAME.kernel_link                   what the guest's recorder needs to work round the emulator

include $(wildcard arch/*/native.mk)
KERNEL_ARCHES := $(foreach a,$(ARCHES),$(if $($a.system),$a))

# The whole of each guest's user space: `framecheck record`, and what starts it.
KERNEL_INIT_SOURCES := ci/kernel/*.c arch/*.c arch/*/*.c generators/recorder/*/*.c harness/known/names.c \
	$(patsubst %,harness/%/*.c,base tables modules format) $(patsubst %,harness/cli/%.c,cmd_record record_options command)
$(BUILD)/kernel-init: $(call objects,$(KERNEL_INIT_SOURCES))
	$(LINK) -static -Wl,--gc-sections $(call library_flags,--static --libs,glib-2.0 libdw libelf libzstd jansson) -lbz2

$(BUILD)/kernel/%/vmlinux:
	$(call say,FETCH,$@) BUILD=$(BUILD) ci/archive.sh each own $($*.debian) $(abspath $(@D)) \
		'package=linux-image-%[0-9.+a-z]*(-[0-9]+)?-$($*.kernel)' && cp $(@D)/package/boot/vmlinu* $@ && rm -r $(@D)/package

kernel_sysroot = $(abspath $(BUILD)/hosts/$1/sysroot)
kernel_libdir = $(call kernel_sysroot,$1)/usr/lib/$($1.triple)

kernel_builds = $(foreach f,witness cloned_threads pointer_auth sve_frame vector_saves $(filter signal_%,$(FREESTANDING_FIXTURES)),\
	$(call builds_for,$1,$f,static)) $(call builds_for,$1,witness,pie) $(foreach f,signal_raise signal_nested,$(call builds_for,$1,$f,libc-static))

kernel-guest-%: FORCE
	@BUILD=$(BUILD) ci/archive.sh unpack $($*.debian) $(call kernel_sysroot,$*) \
		libbz2-dev libdw-dev libelf-dev libglib2.0-dev libjansson-dev libzstd-dev
	@$(MAKE) BUILD=$(BUILD)/kernel/$* CC='$($*.cc)' CFLAGS='-O1 -ffunction-sections' \
		$(foreach size,$($*.kernel_page_size),$*.page_size=$(size) $*.flags='$($*.flags) -DGUEST_PAGE_SIZE=$(size)') \
		PKG_CONFIG='env PKG_CONFIG_PATH= PKG_CONFIG_SYSROOT_DIR=$(call kernel_sysroot,$*) PKG_CONFIG_LIBDIR=$(call kernel_libdir,$*)/pkgconfig pkg-config' \
		CPPFLAGS='-idirafter $(call kernel_sysroot,$*)/usr/include' LDFLAGS='-L$(call kernel_libdir,$*) $($*.kernel_link)' \
		$(addprefix $(BUILD)/kernel/$*/,kernel-init $(addprefix fixtures/,$(call kernel_builds,$*)))

$(BUILD)/kernel/%/emulator/packages:
	$(call say,FETCH,$(@D)) BUILD=$(BUILD) ci/archive.sh root $($*.system_suite) $(abspath $(@D)) $($*.system_package)

# One that is unpacked runs by its own loader and libraries.
emulator_root = $(abspath $(BUILD)/kernel/$1/emulator)/usr
emulator_loader = $(firstword $(shell ls $(emulator_root)/lib/*-linux-*/ld*.so.?))
kernel_system = $(if $($1.system_suite),$(emulator_loader) --library-path $(dir $(emulator_loader)) \
	$(emulator_root)/bin/$($1.system) -L $(emulator_root)/share/qemu,$(call need,$(firstword $($1.system)),install $($1.system_package))$($1.system))

.PHONY: check-kernel
check-kernel: ## Test the native engine, and the layout of perf's samples, on Debian's kernels under qemu-system
check-kernel: all libdw $(foreach a,$(KERNEL_ARCHES),kernel-guest-$a $(BUILD)/kernel/$a/vmlinux $(if $($a.system_suite),$(BUILD)/kernel/$a/emulator/packages))
	@: $(call need,cpio,install cpio)
	@export FC_KERNEL_BUILDS='$(foreach a,$(KERNEL_ARCHES),$(call kernel_builds,$a))' \
		FC_SYSTEMS='$(foreach a,$(KERNEL_ARCHES),$a $($a.console) $(call kernel_system,$a);)'; $(PYTEST) --dist loadgroup harness/tests/slow_kernels.py
