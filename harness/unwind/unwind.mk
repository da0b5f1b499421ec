# libframecheck.

$(BUILD)/gen/fallbacks.h: FORCE
	$(call update,$(patsubst arch/%/fallback.c,'FALLBACK(%)',$(sort $(wildcard arch/*/fallback.c))))
$(BUILD)/obj/harness/unwind/target.o $(BUILD)/tidy/harness/unwind/target.ok: $(BUILD)/gen/fallbacks.h
