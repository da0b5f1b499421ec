# The build matrix. A row is one value of each factor, joined by dots, and is the name of a variant.
# Every pair of values meets in some row; test_fixtures.py checks that.

DEVELOPER_PACKAGES += $(LLVM_PACKAGES)

matrix.factors := link compiler optimisation frame linker cfi
matrix.link := static pie shared
matrix.compiler := gcc clang
matrix.optimisation := O0 O2 Os
matrix.frame := fp nofp
matrix.linker := bfd gold lld
matrix.cfi := ehframe debugframe debugfile nohdr

MATRIX_ROWS := \
	static.clang.O0.fp.bfd.ehframe \
	pie.clang.O2.fp.gold.ehframe \
	shared.gcc.Os.nofp.lld.ehframe \
	pie.clang.O0.nofp.lld.debugframe \
	shared.gcc.O2.nofp.bfd.debugframe \
	static.gcc.Os.fp.gold.debugframe \
	shared.gcc.O0.fp.gold.debugfile \
	static.clang.O2.nofp.lld.debugfile \
	pie.clang.Os.fp.bfd.debugfile \
	static.gcc.O0.nofp.gold.nohdr \
	pie.gcc.O2.fp.lld.nohdr \
	shared.clang.Os.nofp.bfd.nohdr

# Nearly all samples of a libc fixture are in libc, which no row changes. So these rows only use
# each value once. A dynamic program cannot throw without .eh_frame_hdr.
MATRIX_LIBC_ROWS := \
	libc-static.gcc.O2.nofp.bfd.nohdr \
	libc-dynamic.clang.O0.fp.lld.ehframe \
	libc-dynamic.gcc.Os.nofp.gold.debugfile \
	libc-static.clang.O2.fp.bfd.debugframe

option.O0 := -O0
option.O2 := -O2
option.Os := -Os
option.fp := -fno-omit-frame-pointer -DFRAME_POINTER
option.nofp := -fomit-frame-pointer
option.bfd := -fuse-ld=bfd
option.gold := -fuse-ld=gold
option.lld := -fuse-ld=lld -B$(LLVM_BIN)
option.ehframe := -fasynchronous-unwind-tables -Wl,--eh-frame-hdr
option.nohdr := -fasynchronous-unwind-tables -Wl,--no-eh-frame-hdr
option.debugframe := -fno-asynchronous-unwind-tables -fno-unwind-tables
option.debugfile := $(option.debugframe)
# $(call then.VALUE,ARCH) continues the link command.
then.debugfile = && $(call objcopy,$1) --only-keep-debug $@ $@.debug && $(call objcopy,$1) --strip-debug --add-gnu-debuglink=$@.debug $@
objcopy = $(if $(filter clang,$($1.compiler)),$(LLVM_BIN)/llvm-objcopy,$($1.triple)-objcopy)

# Ways round the tools that crash or cannot link.
include $(wildcard arch/*/matrix.mk)

# $(call matrix_rows,ARCH). A tool that the target lacks gives way to the first that it has.
target_compilers = $($1.compiler) $(if $($1.clang),clang)
target_linkers = $(or $($1.linkers),$(matrix.linker))
# From Debian 13 on, gold is a package of its own.
gold_suffix = $(if $(filter $(NATIVE_ARCH),$1),,-$(subst _,-,$($1.triple)))
PACKAGES += $(foreach a,$(ARCHES),$(if $(filter gold,$(call target_linkers,$a)),\
	$(if $(shell command -v $($a.triple)-ld.gold),,binutils-gold$(call gold_suffix,$a)/binutils$(call gold_suffix,$a)?)))
substitute = $(if $1,$(call substitute,$(wordlist 2,9,$1),$2,$(subst .$(firstword $1).,.$2.,$3)),$3)
restrict = $(call substitute,$(filter-out $2,$1),$(firstword $2),$3)
matrix_rows = $(sort $(call restrict,$(matrix.compiler),$(target_compilers),\
	$(call restrict,$(matrix.linker),$(target_linkers),$(MATRIX_ROWS) $(MATRIX_LIBC_ROWS))))

# gold cannot leave out a PIE's interpreter, so there the real loader does the relocating.
SELF_RELOCATION := -DRELOCATABLE -Wl,--no-dynamic-linker
unwanted_flags = $(if $(and $(filter pie,$1),$(filter gold,$1)),$(SELF_RELOCATION))

define matrix_variant
variant.$2.traits := $(subst ., ,$2) matrix
variant.$2.flags := $(filter-out $(call unwanted_flags,$(subst ., ,$2)),$(foreach value,$(subst ., ,$2),$(link.$(value)) $(option.$(value))))
variant.$2.then = $$(call then.$(lastword $(subst ., ,$2)),$$1)
variant.$2.matrix := generators/matrix/matrix.mk
endef

define matrix_rule
$(BUILD)/matrix/$1/%-$2.fcr: $(record_inputs)
	$$(call record,$1,$2,--share-modules)
endef

# Thousands of builds would slow every other goal.
ifneq ($(filter matrix% $(BUILD)/matrix/%,$(MAKECMDGOALS)),)
$(foreach a,$(ARCHES),$(foreach r,$(call matrix_rows,$a),\
	$(eval $(call matrix_variant,$a,$r))$(eval $(call guest_rules,$a,$r))$(eval $(call matrix_rule,$a,$r))))

# The fixtures that cannot vary are there too, as the corpus has them.
FIXED_BUILDS := $(call declared_builds,$(FREESTANDING_FIXTURES),corpus,no_default)
WHOLE_MATRIX := $(sort $(foreach a,$(ARCHES),$(foreach rows,$(subst $() ,+,$(call matrix_rows,$a)),$(foreach f,$(FIXTURES),\
	$(or $(strip $(patsubst %,$(BUILD)/matrix/%.fcr,$(call builds_for,$a,$f,$(subst +, ,$(rows))))),\
	$(patsubst %,$(BUILD)/corpus/%.fcr,$(filter $a/$f-%,$(FIXED_BUILDS))))))))

# Shard I of N is every Nth build from the Ith, so each gets its share of the long ones.
SHARD_STEPS := $(shell echo '$(or $(SHARD),1/1)' | awk -F/ '/^[1-9][0-9]*\/[1-9][0-9]*$$/ && $$1 <= $$2 { print $$1, $$2 }')
ifeq ($(SHARD_STEPS),)
$(error SHARD=$(SHARD) is not I/N with I from 1 to N; write it as SHARD=2/4)
endif
MATRIX := $(foreach i,$(shell seq $(SHARD_STEPS) $(words $(WHOLE_MATRIX))),$(word $i,$(WHOLE_MATRIX)))
endif

KNOWN_GAPS := --known-gaps corpus/cfi-gaps.ini --known-gaps corpus/toolchain-findings.ini
MATRIX_REPORT = $(BUILD)/matrix/report$(if $(SHARD),-$(subst /,-of-,$(SHARD)))
matrix_is_whole = $(if $(SHARD)$(filter-out $(ARCHES),$(MAIN_ARCHES))$(filter-out $(FIXTURES),$(FREESTANDING_FIXTURES) $(LIBC_FIXTURES)),,--whole)

# The list is too long for a recipe, which is one argument of the shell. A whole run must meet every
# entry, and so takes the corpus's SFrame recordings and generated programs too.
.PHONY: matrix matrix-list
matrix: all $(MATRIX) ## Build, record and check every fixture in many ways; ARCHES, FIXTURES and SHARD=I/N narrow it
	$(if $(MATRIX),,$(error no build is left; widen ARCHES, FIXTURES or SHARD))
	$(shell mkdir -p $(BUILD)/matrix)$(file >$(MATRIX_REPORT).list,$(MATRIX))
	@$(FRAMECHECK) check --unwinder reference --format json $(KNOWN_GAPS) $(if $(SHARD),--as-shard $(SHARD)) $(CHECK_FLAGS) \
		$$(cat $(MATRIX_REPORT).list) $(if $(matrix_is_whole),$(wildcard corpus/*/*.sframe?.fcr corpus/*/generated-*.fcr)) >$(MATRIX_REPORT).json; test $$? -le 1
	@$(PYTHON) generators/matrix/gate.py $(matrix_is_whole) $(MATRIX_REPORT).json

matrix-list: ## Print the recordings that `make matrix` would check
	$(foreach recording,$(MATRIX),$(info $(recording)))@:
