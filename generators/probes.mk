$(BUILD)/obj/harness/checker/requirements.o $(BUILD)/tidy/harness/checker/requirements.ok: $(BUILD)/gen/fallbacks.h
