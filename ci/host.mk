# HOST=ARCH runs `conformance` or `check` as on a machine of that architecture, under qemu-user.
# Everything for one host is in $(BUILD)/hosts/ARCH.

# tcsh and conda export a HOST of their own.
ifeq ($(origin HOST),environment)
undefine HOST
endif

# Those of the harness's sources that the elfutils adapter needs, none of which needs GLib.
LIBDW_ADAPTER_SOURCES := $(wildcard harness/adapters/elfutils/*.c arch/arch.c arch/*/abi.c \
	$(addprefix harness/adapters/,declare.c kit*.c protocol.c) $(addprefix harness/base/,buffer.c cursor.c error.c io.c))

# Shows that the list is whole, without a cross build.
check-more: $(BUILD)/tests/libdw-adapter-alone
$(BUILD)/tests/libdw-adapter-alone: $(call objects,$(LIBDW_ADAPTER_SOURCES))
	$(LINK) -ldl

GATE_HOSTS := i386 aarch64 s390x

.PHONY: check-hosts
check-hosts: all ## Build libdw 0.196 for three other hosts; it must pass the gate on each, and a planted fault must not
	@for host in $(GATE_HOSTS); do $(MAKE) HOST=$$host ELFUTILS_SRC= host-libdw $(BUILD)/hosts/$$host/adapters/elfutils || exit; done
	@FC_HOSTS='$(foreach h,$(GATE_HOSTS),$h:$(firstword $($h.cc)))' FC_GATE_FLAGS='$(CHECK_FLAGS)' $(PYTEST) harness/tests/slow_hosts.py

ifdef HOST
ifneq ($(words $(HOST)) $(words $(filter $(ALL_ARCHES),$(HOST))),1 1)
$(error unknown HOST '$(HOST)'; use one of $(ALL_ARCHES))
endif

PACKAGES += $($(HOST).packages)

host_home := $(BUILD)/hosts/$(HOST)
host_libc := /usr/$($(HOST).triple)
host_cc = $(call need,$(firstword $($(HOST).cc)),run 'make setup HOST=$(HOST)') $($(HOST).cc)
host_qemu = $(strip $(call need,$($(HOST).qemu),run 'make setup') $($(HOST).qemu)) -L $(host_libc)
# An RPATH is inherited, and keeps the loader away from this machine's own ld.so.cache.
host_rpath = -Wl,--disable-new-dtags $(foreach folder,$1 $(host_libc)/lib,-Wl,-rpath,$(folder))

.PHONY: conformance check host-libdw host-harness

host-libdw:
	@mkdir -p $(host_home) && : $(host_cc) && BUILD=$(BUILD) ci/elfutils.sh cross $(HOST) $($(HOST).triple) '$(host_qemu)' \
		"$$ELFUTILS_SRC" >$(host_home)/label

# Only elfutils' own headers are taken from its prefix; the adapter loads the libraries itself.
$(host_home)/emulated/elfutils: $(LIBDW_ADAPTER_SOURCES) $(wildcard arch/*.h harness/base/*.h harness/adapters/*.h \
		harness/adapters/elfutils/*.h) $(BUILD)/gen/arches.h | host-libdw
	$(call say,CC,$@) $(host_cc) -std=gnu11 -O1 -pthread -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -I. -I$(BUILD)/gen \
		-isystem $(host_home)/elfutils/$$(cat $(host_home)/label)/include $(call host_rpath,) \
		-o $@ $(LIBDW_ADAPTER_SOURCES) -ldl

$(host_home)/adapters/elfutils: $(host_home)/emulated/elfutils
	$(call say,WRAP,$@) ci/emulate.sh $< $@ $(host_qemu)

conformance: all host-libdw $(host_home)/adapters/elfutils $$(RECORDINGS)
	@echo 'Host: $(HOST), under $($(HOST).qemu)' >&2
	@$(GATE) --libdw $$(cat $(host_home)/label):$(HOST) --timeout 60 --reports $(host_home)/reports $(CHECK_FLAGS) $(RECORDINGS)

host_sysroot := $(abspath $(host_home)/sysroot)
host_build := $(host_home)/harness
host_runner := $(host_home)/runner
host_libdirs := $(addprefix $(host_sysroot),/usr/lib/$(or $($(HOST).multiarch),$(subst i686,i386,$($(HOST).triple))))
host_libdirs += $(subst /sysroot/usr/,/sysroot/,$(host_libdirs))
host_programs = framecheck adapters/reference $(UNIT_TESTS:$(BUILD)/%=%)
host_pkg_config := env PKG_CONFIG_PATH= PKG_CONFIG_SYSROOT_DIR=$(host_sysroot) \
	PKG_CONFIG_LIBDIR=$(firstword $(host_libdirs))/pkgconfig:$(host_sysroot)/usr/share/pkgconfig pkg-config

# The runner folder looks like a build folder, but each program there is a script that starts QEMU.
# So an emulated framecheck can start its adapter on a kernel that has no binfmt_misc entry for it.
host-harness:
	@BUILD=$(BUILD) ci/archive.sh unpack $($(HOST).debian) $(host_sysroot) \
		libbz2-dev libcmocka-dev libdw-dev libelf-dev libglib2.0-dev libjansson-dev liblzma-dev libzstd-dev zlib1g-dev
	@$(MAKE) HOST= BUILD=$(host_build) CC='$(strip $(host_cc))' AR=$($(HOST).triple)-ar CFLAGS=-O1 \
		PKG_CONFIG='$(host_pkg_config)' CPPFLAGS='-idirafter $(host_sysroot)/usr/include' \
		LDFLAGS='$(call host_rpath,$(host_libdirs))' $(addprefix $(host_build)/,$(host_programs))
	@for program in $(host_programs); do \
		ci/emulate.sh $(host_build)/$$program $(host_runner)/$$program $(host_qemu) || exit; done

# qemu-user has no ptrace, which test_live needs.
check: host-harness
	@$(TEST_ENV) FC_BUILD='$(abspath $(host_runner))' FRAMECHECK_HOME='$(abspath $(host_runner))' FC_HOST=$(HOST) \
		$(PYTHON) -m pytest -q -n auto --tb=short -p no:cacheprovider --basetemp=$(host_home)/tmp $(TESTS) \
		--deselect 'harness/tests/test_unit.py::test_unit[test_live]' \
		harness/tests/test_unit.py harness/tests/emulated_corpus.py
endif
