# The probes in fixtures/shapes (docs/probes.md): programs in C and assembly, and what they load.

# $(call target_has,ARCH,MACRO): whether its shapes.inc defines that.
target_has = $(filter $2,$(or $($1.shape_macros),$(eval $1.shape_macros := $(shell $($1.cc) $($1.flags) -w -E -dM \
	-x assembler-with-cpp arch/$1/shapes.inc 2>/dev/null | cut -d' ' -f2 | grep -v '^_'))$($1.shape_macros)))
real_linkers = $(if $($1.main),$(call target_linkers,$1) $(if $(call target_value,$1,MOLD_REFUSES),,mold))

# These take ARCH. The modules that a program loads:
loads.files = plain replacement offset skew based unaligned two_segments far_segment shared_page high stripped \
	no_debug_info no_sections frames_in_data index_last frames_first empty_index unlisted_index bare_index \
	zlib zstd zdebug split split_zlib split_eh_frame prelinked discarded $(addprefix by_,$(real_linkers)) \
	$(if $(call target_has,$1,UNWIND_SECTION_TYPE),unwind_type unwind_type_based) $(if $(call target_has,$1,SIGNS),signed)
loads.large_table = large
loads.many_modules = $(MANY_MODULES)
loads.process = registered
loads.signals = $(if $(call target_has,$1,TRAMPOLINE_AT),vdso) $(if $(call target_has,$1,HAS_VDSO_RULES),vdso_rules vdso_disguised)
driver.large_table := files

shape_flags = $(probe_flags) -DPAGE_SIZE=$($1.page_size) $(addprefix -DHAS_,$(real_linkers)) -Iarch/$1 -Ifixtures
shape_inputs = arch/$1/arch.mk generators/probes.mk generators/shapes/programs.mk \
	$(wildcard fixtures/shapes/*.inc fixtures/shapes/*.h fixtures/probes/*.inc fixtures/runtime/*.inc fixtures/runtime/*.h arch/*/probe.inc arch/*/shapes.inc)

# $(call shape_rule,ARCH,NAME). The tables that are spelt out come first: they are aligned to eight
# bytes, and padding before them would read as the end of .debug_frame.
define shape_rule
PROBE_BUILDS += $1/$2
$(BUILD)/probes/$1/$2: $(addprefix fixtures/shapes/,$2.S chain.S restorers.S $(or $(driver.$2),$2).c) \
		$(call guest_runtime,$1,static) arch/$1/kernel.S $(shape_inputs)
	$$(call say,CC,$$@) $$($1.cc) -std=gnu11 $$(GUEST_FLAGS) $$(OPTIMISED) $$(compiler.$($1.compiler).freestanding) \
		$$(call shape_flags,$1,$2) -o $$@ $$(filter fixtures/shapes/%.c fixtures/shapes/%.S %.o,$$^)
$(BUILD)/corpus/probes/$1/$2.fcr: $$$$(addprefix $(BUILD)/probes/$1/modules/,$$$$(addsuffix .so,$$$$(call loads.$2,$1)))
endef

# $(call sframe_rule,ARCH,FORM). A form is a version, and a p if its addresses are relative to their own place.
define sframe_rule
PROBE_BUILDS += $1/sframe$2
$(BUILD)/probes/$1/sframe$2: fixtures/shapes/sframe.S fixtures/shapes/sframe.ld $(shape_inputs)
	$$(call say,CC,$$@) $$($1.cc) $$(GUEST_FLAGS) $$(call shape_flags,$1,sframe) -DVERSION=$(2:p=) -DPCREL=$(if $(filter %p,$2),1,0) \
		-Wl,--no-eh-frame-hdr -T fixtures/shapes/sframe.ld -o $$@ $$< && \
		$$(LLVM_BIN)/llvm-objcopy --rename-section .table=.sframe $$@
endef

# A table of 65,536 entries does not compress to less than a quarter of a megabyte.
$(foreach a,$(ARCHES),$(foreach p,files many_modules process signals $(if $($a.main),large_table),$(eval $(call shape_rule,$a,$p))))

# signals.c maps over the page that holds the environment, so that page must hold nothing else.
$(foreach a,$(ARCHES),$(eval probe.$a/signals.record := --env "PADDING=$$$$(printf %$($a.page_size)s)"))

sframe_forms = $(if $(filter 1,$(call target_value,$1,SFRAME_FIRST_VERSION)),1) 2 2p 3p
$(foreach a,$(patsubst arch/%/shapes.inc,%,$(shell grep -l SFRAME_ABI $(ARCHES:%=arch/%/shapes.inc))),\
	$(foreach f,$(call sframe_forms,$a),$(eval $(call sframe_rule,$a,$f))))
