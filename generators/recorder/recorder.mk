# The targets that describe their signal frames.
GENERATED += $(BUILD)/gen/signal_abis.h
$(BUILD)/obj/arch/signal.o: $(BUILD)/gen/signal_abis.h
$(BUILD)/gen/signal_abis.h: FORCE
	$(call update,$(patsubst arch/%/signal.c,'SIGNAL_ABI(%)',$(sort $(wildcard arch/*/signal.c))))
