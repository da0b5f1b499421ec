# For work on elfutils itself. docs/porting.md describes these targets.

REPORTS := $(BUILD)/reports
EDIT_TEST := $(BUILD)/edit-test
need_tree = $(if $(ELFUTILS_SRC),,$(error name your elfutils tree, as in 'make $@ ELFUTILS_SRC=~/elfutils'))

# Where `make lock-in` puts a tree's fixes. The shell expands a ~ in neither variable.
tree_pins = $(if $(ELFUTILS_SRC),$(patsubst ~/%,$(HOME)/%,$(ELFUTILS_SRC))/tests/framecheck)
pins = $(or $(patsubst ~/%,$(HOME)/%,$(PINS)),$(tree_pins))

# The committed corpus needs no compiler, so the gate has every target unless the user chose some.
chosen_targets := $(if $(filter ARCHES=%,$(MAKEOVERRIDES))$(shell printenv ARCHES),$(ARCHES) $(LEFT_OUT))
gate_targets = $(FRAMECHECK) gate $(chosen_targets:%=--target %)
GATE = $(gate_targets) $(if $(PINS)$(shell test -d '$(pins)' && echo yes),--pins '$(pins)')

.PHONY: edit-test lock-in port
edit-test: all libdw ## Rebuild ELFUTILS_SRC, run the quick gate, and print what changed since the last run
	@$(need_tree) $(GATE) --libdw src --quick --last $(EDIT_TEST)/last.json $(CHECK_FLAGS)

lock-in: all libdw ## Rebuild ELFUTILS_SRC, run the gate, and lock its fixes into its tests/framecheck, or PINS
	@$(need_tree) $(gate_targets) --libdw src --pins '$(pins)' --lock $(CHECK_FLAGS)

port: all libdw ## Rebuild ELFUTILS_SRC, and print the checklist for its port to TARGET
	@$(need_tree) $(FRAMECHECK) port $(CHECK_FLAGS) $(or $(TARGET),$(error name the target, as in 'make port TARGET=s390x'))
