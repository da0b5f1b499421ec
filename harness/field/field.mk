# Scores on real programs. docs/scores.md has the method. Nothing of those programs is committed.

FIELD := $(BUILD)/field
FIELD_ARCHES = $(filter $(MAIN_ARCHES),$(ARCHES))
FIELD_PROGRAMS := busybox lua ninja python ripgrep sqlite xz
FIELD_SAMPLES ?= 100
FIELD_UNWINDERS ?= reference elfutils-callbacks $(CHOSEN_SUBJECTS:%=%@testing)
FIELD_RECORDINGS = $(foreach a,$(FIELD_ARCHES),$(FIELD_PROGRAMS:%=$(FIELD)/$a/%.fcr))
field_script = PYTHONDONTWRITEBYTECODE=1 $(PYTHON) harness/field/$1.py

# A mirror may lack a target's packages. Debian 12's then stand in, and the report says so.
field_root = SUITES=$1 harness/audit/debian-root.sh $($*.debian) $(@D) \
	busybox lua5.4 sqlite3 xz-utils python3-minimal libpython3-stdlib ninja-build ripgrep && echo $1 >$@
$(BUILD)/deps/field-roots/%/suite:
	$(call say,FETCH,$(@D)) rm -rf $(@D) && { $(call field_root,trixie) || { rm -rf $(@D).apt && $(call field_root,bookworm); }; }

$(FIELD)/%.fcr: $(BUILD)/deps/field-roots/$$(*D)/suite harness/field/programs.py $(wildcard harness/field/workloads/*) | $(FRAMECHECK) $(PLUGIN)
	$(call say,RECORD,$@) cp $< $(@D) && $(call field_script,programs) $(FRAMECHECK) $(<D) $(*F) $(FIELD_SAMPLES) $@

# $(call field_check,UNWINDER,OPTIONS). Exit status 1 only says that it has bugs.
field_check = $(call say,CHECK,$@) $(FRAMECHECK) check --unwinder $1 --expect corpus/expectations --timeout 120 -j1 --format json $2 \
	$(FIELD_RECORDINGS) >$@ || [ $$? = 1 ]
$(FIELD)/whole/%.json: FORCE $$(FIELD_RECORDINGS) | all libdw
	$(call field_check,$*,--time)
$(FIELD)/cut/%.json: FORCE $$(FIELD_RECORDINGS) | all libdw
	$(call field_check,$*,--stack-bytes 8192 --no-probes)

.PHONY: field-scores field-results field-docs
field-scores: ## Record Debian 13's programs, and score each subject's newest release on them
	@$(MAKE) subjects NEWEST=1
	@$(MAKE) field-results

FIELD_RESULTS = $(foreach w,whole cut,$(FIELD_UNWINDERS:%=$(FIELD)/$w/%.json))
field-results: $$(FIELD_RESULTS)
	@$(call field_script,scores) $(FIELD) $(FIELD_UNWINDERS)

field-docs: field-scores ## As field-scores, and write its tables to the README and docs/scores.md, and how often each requirement is needed
	@$(call field_script,scores) --write . $(FIELD) $(FIELD_UNWINDERS) >/dev/null
