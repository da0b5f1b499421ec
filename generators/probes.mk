# The probes: built for each target and recorded (docs/probes.md). ARCH/NAME in PROBE_BUILDS says
# that the program $(BUILD)/probes/ARCH/NAME is to be recorded as corpus/probes/ARCH/NAME.fcr.

$(BUILD)/obj/harness/checker/requirements.o $(BUILD)/tidy/harness/checker/requirements.ok: $(BUILD)/gen/fallbacks.h

PROBE_SOURCES := $(wildcard fixtures/probes/*.S arch/*/probes/*.S)
PROBE_DECLARATIONS := $(shell grep -H '^/\* @' $(PROBE_SOURCES) | sed 's|:/\* @|.|; s| \*/$$||; s| |+=|; s| |^|g')
$(foreach line,$(PROBE_DECLARATIONS),$(eval $(subst ^, ,$(line))))

# Other layouts of a file have probes of their own, so these have the plainest: one segment.
probe_flags = $(FREESTANDING) $($1.flags) $($1.freestanding) -fno-pie -z max-page-size=$($1.page_size) \
	$(if $(filter clang,$($1.compiler)),-Qunused-arguments -mno-relax -Xlinker --no-rosegment,-z noseparate-code) \
	$(if $($1.main),-DMAIN_TARGET) $(or $($3.link.$2),$(PROBE_LINK)) $($3.flags.$1) -DMODULE_$2 -DPAGE_SIZE=$($1.page_size)
PROBE_LINK := -static -Wl,--eh-frame-hdr,--fatal-warnings

# $(call probe_modules,ARCH,SOURCE)
probe_modules = $(if $(filter fixtures/% arch/$1/%,$2),\
	$(filter-out $($2.without.$1),$($2.modules) $($2.modules.$1) $(if $($1.main),$($2.modules.main))))

# A target's probe.inc may include another's.
probe_includes = arch/$1/probe.inc $(patsubst "../%",arch/%,$(filter "../%",$(file <arch/$1/probe.inc)))

# $(call probe_rule,ARCH,NAME,SOURCE)
define probe_rule
PROBE_BUILDS += $1/$2
probe.$1/$2.record := $($3.record.$1)
$(BUILD)/probes/$1/$2: $3 arch/$1/arch.mk generators/probes.mk $(wildcard fixtures/probes/*.inc fixtures/runtime/*.inc) \
		$(call probe_includes,$1)
	$$(call need,$(firstword $($1.cc)),run 'make setup ARCHES=$1') $$(call say,CC,$$@) \
		$$($1.cc) $$(GUEST_FLAGS) $$(call probe_flags,$1,$2,$3) -Iarch/$1 -Ifixtures -o $$@ $$<
	$(if $($3.rewrite.$2),@LC_ALL=C sed -i '$($3.rewrite.$2)' $$@)
endef
$(foreach a,$(ARCHES),$(foreach s,$(PROBE_SOURCES),$(foreach m,$(call probe_modules,$a,$s),$(eval $(call probe_rule,$a,$m,$s)))))

# The strings of a program's section .probes are the lines of the recording's property `probes`.
# probe.ARCH/NAME.record may give more options, and probe.ARCH/NAME.command another command.
$(BUILD)/corpus/probes/%.fcr: $(BUILD)/probes/% $(PLUGIN) | $(FRAMECHECK)
	$(call say,RECORD,$@) log="$(abspath $<).log" && cd $(<D) && \
	probes=$$(readelf -p .probes $(<F) | sed -n 's/^ *\[ *[0-9a-f]*\]  //p') && test -n "$$probes" && \
	"$(abspath $(FRAMECHECK))" record --label probes/$* --note "probes=$$probes" $(probe.$*.record) -o "$(abspath $@)" \
		-- $(or $(probe.$*.command),./$(<F) </dev/null) >"$$log" 2>&1 && \
	grep -aq 'exited with status 0' "$$log" || { tail -n 5 "$$log" >&2; exit 2; }

# Other folders add to PROBE_BUILDS after this file is read.
FRESH_PROBES = $(PROBE_BUILDS:%=$(BUILD)/corpus/probes/%.fcr)

.PHONY: probe-corpus
test-inputs: $$(FRESH_PROBES)
corpus: probe-corpus
probe-corpus: $$(FRESH_PROBES) ## Record the committed probes again
	@for build in $(PROBE_BUILDS); do install -CD -m 644 $(BUILD)/corpus/probes/$$build.fcr corpus/probes/$$build.fcr || exit; done
	@rm -f $(filter-out $(PROBE_BUILDS:%=corpus/probes/%.fcr),$(wildcard $(ARCHES:%=corpus/probes/%/*.fcr)))

include harness/tests/weakened/weakened.mk
