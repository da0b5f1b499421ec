# The targets that describe their signal frames.
GENERATED += $(BUILD)/gen/signal_abis.h
$(BUILD)/obj/arch/signal.o: $(BUILD)/gen/signal_abis.h
$(BUILD)/gen/signal_abis.h: FORCE
	$(call update,$(patsubst arch/%/signal.c,'SIGNAL_ABI(%)',$(sort $(wildcard arch/*/signal.c))))

# And those that the native engine knows.
GENERATED += $(BUILD)/gen/natives.h
$(BUILD)/obj/arch/native.o: $(BUILD)/gen/natives.h
$(BUILD)/gen/natives.h: FORCE
	$(call update,$(patsubst arch/%/native.c,'NATIVE(%)',$(sort $(wildcard arch/*/native.c))))

# QEMU never hands out an address twice, unless it is asked for as a library's preferred one.
fixtures/libc/dlopen.plugin.c.flags := -Wl,-Ttext-segment=0x20000000

# A timer's signals fall at other places in each run, so the tests record this one themselves.
test-inputs: $(addprefix $(BUILD)/fixtures/,$(call builds,signal_timer,libc-static))

# By default conda-forge's, which is for aarch64 alone.
CONDA_QEMU := $(BUILD)/deps/new-qemu/bin/qemu-execve-aarch64
$(CONDA_QEMU):
	$(call need,micromamba,install it or set FRAMECHECK_QEMU to a folder with qemu-user 9 or later) \
	micromamba create -q -y -p $(abspath $(BUILD))/deps/new-qemu -c conda-forge qemu-execve-aarch64

.PHONY: check-new-qemu
check-new-qemu: ## Test both engines on QEMU 9 or later: conda-forge's, or those in the folder FRAMECHECK_QEMU
ifdef FRAMECHECK_QEMU
check-new-qemu: all $(addprefix $(BUILD)/fixtures/,$(call builds,dlopen,libc-dynamic) $(call builds,preserved,pie) \
		$(call builds,preserved switch_table tail_calls witness sve_frame $(filter vector_% signal_%,$(FIXTURES)),static) \
		$(call builds,signal_fault signal_nested signal_timer contexts threads,libc-static))
	@$(PYTEST) harness/tests/new_qemu.py
else
NEW_QEMU ?= $(CONDA_QEMU)
check-new-qemu: $(NEW_QEMU)
	@mkdir -p $(BUILD)/new-qemu && ln -sf '$(abspath $(NEW_QEMU))' $(BUILD)/new-qemu/qemu-aarch64 && \
		$(MAKE) $@ ARCHES=aarch64 FRAMECHECK_QEMU='$(abspath $(BUILD))/new-qemu'
endif

.PHONY: check-runtimes
check-runtimes: all ## Test the truth in Go, node, OCaml and Boost.Context programs
	@: $(call need,$(CLANG),run 'make setup DEVELOPER=1')$(call need,go,install golang-go)$(call need,node,install nodejs)$(call need,ocamlopt,install ocaml and libboost-context-dev)
	@FC_CLANG='$(CLANG)'; export FC_CLANG; $(PYTEST) harness/tests/slow_runtimes.py

# The native engine's tests run i386 programs too.
PACKAGES += $(if $(filter x86_64,$(NATIVE_ARCH)),$(i386.packages))
