# The fixtures with SFrame beside .eh_frame. Its version is the assembler's, so the committed
# recordings come from several systems; see docs/development.md.

SFRAME_CORPUS := aligned_frame alloca large_frame long_functions pointer_auth saved_in_floats
SFRAME_FIXTURES := $(SFRAME_CORPUS) computed_goto epilogues hot_cold leaf noreturn preserved shrink_wrap stack_probes tail_calls
SFRAME_ARCHES := $(filter $(HAS_SFRAME),$(ARCHES))

$(foreach v,pie shared,$(eval variant.$v.sframe.flags := $(variant.$v.flags) -Xassembler --gsframe)\
	$(eval variant.$v.sframe.traits := $(variant.$v.traits)))

$(foreach a,$(SFRAME_ARCHES),$(foreach v,pie.sframe shared.sframe,$(eval $(call guest_rules,$a,$v))$(eval $(call recording_rules,$a,$v))))

sframe_builds = $(filter $(SFRAME_ARCHES:%=%/%),$(call builds,$1,pie.sframe) $(call builds,plt_stubs,shared.sframe))
SFRAME_BUILDS := $(call sframe_builds,$(SFRAME_CORPUS))
test-inputs: $(patsubst %,$(BUILD)/recordings/%.fcr,$(call sframe_builds,$(SFRAME_FIXTURES)))

# The third byte of the section.
sframe_version = $$(readelf -x .sframe $(BUILD)/fixtures/$1 | awk '/^ *0x/ { print substr($$2, 6, 1); exit }')

.PHONY: sframe-corpus
sframe-corpus: all $(SFRAME_BUILDS:%=$(BUILD)/fixtures/%) $(SFRAME_ARCHES:%=$(BUILD)/fixtures/%/loader-static) ## Record the corpus of the SFrame version that this system's assembler writes
	@$(foreach b,$(SFRAME_BUILDS),name=$b$(call sframe_version,$b) && (cd $(BUILD)/fixtures/$(dir $b) && \
		"$(abspath $(FRAMECHECK))" record --label $$name -o "$(CURDIR)/corpus/$$name.fcr" -- \
		$(if $(findstring shared,$b),./loader-static <,./)$(notdir $b)) &&) true
