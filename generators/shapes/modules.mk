# The libraries that fixtures/shapes loads. For each NAME, module.NAME has flags for the preprocessor,
# which both module.S and module.ld read. more.NAME has flags for the linker, linker.NAME those that
# take the place of module.ld, and then.NAME continues the command.

PACKAGES += elfutils $(LLVM_PACKAGES)

module.replacement := -DROOM=32
module.offset := -DCODE_AT=NEXT_PAGE
module.skew := -DCODE_AT=SAME_OFFSET
module.based := -DBASE=0x30000
more.unaligned := -z max-page-size=0x10000
module.two_segments := -DDATA_AT=NEXT_PAGE -DSECOND_SEGMENT=NEXT_PAGE
module.far_segment := -DDATA_AT=NEXT_PAGE -DSECOND_SEGMENT=0x10000
module.shared_page := -DLONG_FIRST_SEGMENT -DDATA_AT=SAME_OFFSET -DSECOND_SEGMENT=SAME_OFFSET
module.large := -DFILLERS=65600

then.no_debug_info = $(LLVM_BIN)/llvm-objcopy --strip-debug $@
then.stripped = eu-strip $@
then.no_sections = $(LLVM_BIN)/llvm-objcopy --strip-sections $@
module.frames_in_data := -DFRAMES_IN_DATA
then.frames_in_data = $(then.no_sections)
module.index_last := -DINDEX_LAST
module.frames_first := -DFRAMES_FIRST
module.empty_index := -DNO_INDEX
more.empty_index := -Wl,--no-eh-frame-hdr
module.unlisted_index := -DINDEX_WITHOUT_SEGMENT
module.bare_index := -DINDEX_WITHOUT_TABLE
more.bare_index := -Wl,--no-eh-frame-hdr
then.unwind_type = $(LLVM_BIN)/llvm-objcopy --set-section-type .eh_frame=$(call target_value,$1,UNWIND_SECTION_TYPE) $@
module.unwind_type_based := $(module.based)
then.unwind_type_based = $(then.unwind_type)

linker.by_bfd := -z separate-code
linker.by_gold = $(option.gold)
linker.by_lld = $(option.lld)
linker.by_mold = $(option.mold)

$(foreach m,zlib zstd zdebug split split_zlib prelinked discarded signed,\
	$(eval module.$m := -DDEBUG_FRAME=1)$(eval more.$m := -Wl,--no-eh-frame-hdr))
then.zlib = eu-elfcompress -q --force --type=zlib-gabi --name=.debug_frame $@
then.zstd = $(LLVM_BIN)/llvm-objcopy --compress-debug-sections=zstd $@
then.zdebug = eu-elfcompress -q --force --type=zlib-gnu --name=.debug_frame $@
# As Fedora does it, and as Debian does.
then.split = eu-strip -g -f $@.debug $@
then.split_zlib = $(LLVM_BIN)/llvm-objcopy --only-keep-debug --compress-debug-sections=zlib $@ $@.debug && $(link_debug_file)
then.split_eh_frame = $(LLVM_BIN)/llvm-objcopy --only-keep-debug $@ $@.debug && $(link_debug_file)
link_debug_file = $(LLVM_BIN)/llvm-objcopy --strip-debug --add-gnu-debuglink=$@.debug $@
module.discarded += -DDISCARDED
more.discarded += -Wl,--gc-sections
module.signed += -DSIGNED
# Prelinking gives what linking for the new address would have, and keeps the build id.
more.prelinked += -Wl,--build-id=0x7072656c696e6b65642d6d6f64756c652d2d2d31
then.prelinked = $(LLVM_BIN)/llvm-objcopy --only-keep-debug $@ $@.debug && $(call link_module,$1,$2,-DBASE=0x30000) && $(link_debug_file)

module.registered := -DLINK
$(foreach n,0 1 2 3 4,$(eval module.link$n := -DLINK -DROOM=16*$n))
MANY_MODULES := $(foreach tens,0 1 2 3 4,$(foreach ones,0 1 2 3 4 5 6 7 8 9,many$(tens)$(ones)))

$(foreach m,vdso vdso_rules vdso_disguised,$(eval source.$m := fixtures/shapes/vdso.S)\
	$(eval module.$m := -DONE_SEGMENT -DTEXT_AT=PAGE_SIZE-16))
module.vdso += -DDEBUG_FRAME=1
more.vdso := -Wl,--no-eh-frame-hdr
module.vdso_rules += -DRULES
module.vdso_disguised += -DRULES -DDISGUISED

# $(call target_value,ARCH,MACRO) is what its shapes.inc defines.
target_value = $(shell sed -n 's/^.define $2 //p' arch/$1/shapes.inc)

# $(call link_module,ARCH,NAME,FLAGS)
module_defines = -DNAME=$2 -DPAGE_SIZE=$($1.page_size) $(module.$2) $3
link_module = $(if $(linker.$2),,$($1.cc) -w -E -P -undef -x c $(module_defines) fixtures/shapes/module.ld -o $@.ld &&) \
	$($1.cc) $(GUEST_FLAGS) $(FREESTANDING) $($1.flags) $($1.freestanding) -fno-pie $(module_defines) -Iarch/$1 -Ifixtures \
	$(if $(filter clang,$($1.compiler)),-Qunused-arguments -mno-relax) -z max-page-size=$($1.page_size) \
	-shared -Wl,-Bsymbolic,--eh-frame-hdr,-z,norelro,-e,module_entry $(or $(linker.$2),-T $@.ld) $(more.$2) \
	-o $@ $(or $(source.$2),fixtures/shapes/module.S)

# Where pages are larger than the host's, QEMU copies, not maps, one in which the file ends.
define module_rule
$(BUILD)/probes/$1/modules/%.so: $(addprefix fixtures/shapes/,module.S module.ld vdso.S chain.inc) generators/shapes/modules.mk \
		arch/$1/arch.mk $(wildcard fixtures/probes/*.inc fixtures/runtime/*.inc arch/*/probe.inc arch/*/shapes.inc)
	$$(call say,CC,$$@) $$(call link_module,$1,$$*) && $$(or $$(call then.$$*,$1,$$*),:) && truncate -s %$($1.page_size) $$@

# Ten copies of each of five libraries, which differ in a trailer.
$(MANY_MODULES:%=$(BUILD)/probes/$1/modules/%.so) &: $(foreach n,0 1 2 3 4,$(BUILD)/probes/$1/modules/link$n.so)
	@cd $$(@D) && for name in $(MANY_MODULES); do { cat link$$$$(($$$${name#many?} % 5)).so && echo $$$$name; } >$$$$name.so || exit; done
endef
$(foreach a,$(ARCHES),$(eval $(call module_rule,$a)))
