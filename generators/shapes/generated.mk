# Larger programs for the corpus, from `framecheck generate`: one for each linker. They have enough
# rows that an unwinder's caches overflow and collide.

PACKAGES += mold

# A variant is LINK.COMPILER.OPTIMISATION.FRAME.LINKER, in the matrix's words, with its seeds.
GENERATED_VARIANTS := pie.gcc.O2.nofp.bfd static.gcc.O2.fp.gold pie.clang.O2.nofp.lld pie.gcc.O0.fp.mold
seeds.bfd := 2 7 8
seeds.gold := 14
seeds.lld := 13
seeds.mold := 1
option.mold = -B$(dir $(realpath $(shell command -v mold)))../libexec/mold

generated_linker = $(lastword $(subst ., ,$1))
generated_linkers = $(call target_linkers,$1) mold
generated_objects = $(patsubst %,$(BUILD)/fixtures/$1/runtime/seed%-$2.o,$(seeds.$(call generated_linker,$2)))

$(BUILD)/fixtures/seed%.c: $(wildcard generators/random/*.[ch]) | $(FRAMECHECK)
	@mkdir -p $(@D) && $(FRAMECHECK) generate --seed $* -o $@

# $(call generated_rules,ARCH,VARIANT,LINKER)
define generated_rules
variant.$2.traits := $(subst ., ,$2)
variant.$2.flags = $$(foreach value,$(subst ., ,$2) ehframe,$$(link.$$(value)) $$(option.$$(value)))
$(call guest_rules,$1,$2)

$(call generated_objects,$1,$2): $(BUILD)/fixtures/$1/runtime/seed%-$2.o: $(BUILD)/fixtures/seed%.c $(guest_inputs)
	$$(call guest_compile,$1,$2,$$<) -w -ffile-prefix-map=$(BUILD)/fixtures=. -Dfixture_main=program_$$* -c $$<

$(BUILD)/fixtures/$1/generated-$3: fixtures/shapes/generated.c $(call generated_objects,$1,$2) $(guest_runtime) generators/shapes/generated.mk
	$$(call guest_compile,$1,$2,$$<) '-DPROGRAMS=$(foreach seed,$(seeds.$3),X($(seed)))' $$< $$(filter %.o,$$^)

$(BUILD)/corpus/$1/generated-$3.fcr: $(BUILD)/corpus/$1/%-$3.fcr: $(BUILD)/fixtures/$1/%-$3 $(PLUGIN) | $(FRAMECHECK)
	$$(call record,$1,$2,--label $1/generated-$3)

GENERATED_BUILDS += $1/generated-$3
endef

GENERATED_BUILDS :=
ifeq ($(origin FIXTURES),file)
$(foreach a,$(filter $(MAIN_ARCHES),$(ARCHES)),$(foreach v,$(GENERATED_VARIANTS),$(foreach l,$(call generated_linker,$v),\
	$(if $(filter $l,$(call generated_linkers,$a)),$(eval $(call generated_rules,$a,$v,$l))))))
endif

CORPUS_BUILDS += $(GENERATED_BUILDS)
corpus test-inputs: $(GENERATED_BUILDS:%=$(BUILD)/corpus/%.fcr)
