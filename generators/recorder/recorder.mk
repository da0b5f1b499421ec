# The targets that describe their signal frames.
GENERATED += $(BUILD)/gen/signal_abis.h
$(BUILD)/obj/arch/signal.o: $(BUILD)/gen/signal_abis.h
$(BUILD)/gen/signal_abis.h: FORCE
	$(call update,$(patsubst arch/%/signal.c,'SIGNAL_ABI(%)',$(sort $(wildcard arch/*/signal.c))))

# QEMU never hands out an address twice, unless it is asked for as a library's preferred one.
fixtures/libc/dlopen.plugin.c.flags := -Wl,-Ttext-segment=0x20000000

# A timer's signals fall at other places in each run, so the tests record this one themselves.
test-inputs: $(addprefix $(BUILD)/fixtures/,$(call builds,signal_timer,libc-static))

NEW_QEMU ?= $(BUILD)/deps/new-qemu/bin/qemu-execve-aarch64
$(BUILD)/deps/new-qemu/bin/qemu-execve-aarch64:
	$(call need,micromamba,install it or set NEW_QEMU to a qemu-aarch64 of release 9 or later) \
	micromamba create -q -y -p $(abspath $(BUILD))/deps/new-qemu -c conda-forge qemu-execve-aarch64

.PHONY: check-new-qemu
check-new-qemu: all $(NEW_QEMU) $(addprefix $(BUILD)/fixtures/aarch64/,dlopen-libc-dynamic \
		$(addsuffix -static,preserved switch_table tail_calls) \
		$(addsuffix -libc-static,signal_fault signal_nested signal_timer exceptions contexts threads))
check-new-qemu: ## Test the plugin on QEMU 9 or later: conda-forge's, or NEW_QEMU=PROGRAM
	@FC_NEW_QEMU='$(abspath $(NEW_QEMU))' $(PYTEST) harness/tests/new_qemu.py
