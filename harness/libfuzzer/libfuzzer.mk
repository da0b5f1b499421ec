# The libFuzzer targets, one for each fuzz_NAME.c. Those over our own code are also built with the
# ordinary compiler and driver.c, so that `make check` can replay the inputs in corpus/libfuzzer/.

DEVELOPER_PACKAGES += clang libclang-rt-dev llvm

FUZZ_CC ?= clang
FUZZ_SECONDS ?= 60
FUZZ_DIR := $(BUILD)/libfuzzer
OWN_FUZZ_TARGETS := $(filter-out elfutils,$(patsubst harness/libfuzzer/fuzz_%.c,%,$(wildcard harness/libfuzzer/fuzz_*.c)))
FUZZ_TARGETS ?= $(OWN_FUZZ_TARGETS) elfutils

FUZZ_CFLAGS := -O1 -gline-tables-only -fno-omit-frame-pointer -fsanitize=fuzzer-no-link,address,undefined \
	-fprofile-instr-generate -fcoverage-mapping
FUZZ_SHARED := harness/libfuzzer/target.c harness/libfuzzer/scene.c
fuzz_objects = $(patsubst $(BUILD)/obj/%,$(FUZZ_DIR)/obj/%,$(call objects,$1))

$(FUZZ_DIR)/obj/%.o: %.c harness/libfuzzer/libfuzzer.mk | $(GENERATED) $(BUILD)/gen/fallbacks.h
	$(call need,$(FUZZ_CC),run 'make setup DEVELOPER=1')
	$(call say,CC,$@) $(FUZZ_CC) $(HOST_CPPFLAGS) -DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION $(FUZZ_CFLAGS) \
		-fno-sanitize-recover=all -MMD -MP -c -o $@ $<

-include $(shell find $(FUZZ_DIR)/obj -name '*.d' 2>/dev/null)

$(FUZZ_DIR)/libharness.a: $(call fuzz_objects,arch/*.c arch/*/*.c $(FUZZ_SHARED) \
		$(patsubst %,harness/%/*.c,base tables modules format unwind checker) $(patsubst %,harness/adapters/%.c,kit protocol) \
		$(patsubst %,harness/subject/%.c,answer description layout link verdict))
	$(call say,AR,$@) rm -f $@ && $(AR) qcs $@ $^

FUZZ_LINK = $(call say,LINK,$@) $(FUZZ_CC) -fsanitize=fuzzer,address,undefined -fprofile-instr-generate -o $@ $(filter %.o %.a,$^)

$(OWN_FUZZ_TARGETS:%=$(FUZZ_DIR)/%): $(FUZZ_DIR)/%: $(FUZZ_DIR)/obj/harness/libfuzzer/fuzz_%.o $(FUZZ_DIR)/libharness.a
	$(FUZZ_LINK) $(call libs,$(LIBRARIES))

# elfutils reads unaligned words and declares empty arrays on purpose. We link its archives, but
# its shared libraries are built too, and refuse undefined symbols: hence the shared runtime.
# With ELFUTILS_SRC its own make decides what has changed.
FUZZ_LIBDW := $(FUZZ_DIR)/libdw/prefix/lib
$(FUZZ_LIBDW)/libdw.a: $(if $(ELFUTILS_SRC),FORCE)
	$(call need,$(FUZZ_CC),run 'make setup DEVELOPER=1')
	$(call say,BUILD,$@) export BUILD=$(BUILD) && source=$${ELFUTILS_SRC:-$$(ci/elfutils.sh fetch)} && \
		ci/elfutils.sh build "$$source" $(FUZZ_DIR)/libdw CC=$(FUZZ_CC) \
		'CFLAGS=-O1 -gline-tables-only -Wno-error -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize=alignment,vla-bound' \
		"LDFLAGS=-shared-libsan -Wl,-rpath,$$($(FUZZ_CC) -print-resource-dir)/lib/linux" \
		--without-bzlib --without-lzma --without-zstd

$(FUZZ_DIR)/elfutils: $(FUZZ_DIR)/obj/harness/libfuzzer/fuzz_elfutils.o $(FUZZ_DIR)/libharness.a $(FUZZ_LIBDW)/libdw.a
	$(FUZZ_LINK) $(FUZZ_LIBDW)/libelf.a $(call libs,glib-2.0 libzstd zlib)

FUZZ_DRIVERS := $(OWN_FUZZ_TARGETS:%=$(BUILD)/tests/fuzz_%) $(BUILD)/tests/fuzz_seeds
$(BUILD)/tests/fuzz_seeds: $(call objects,harness/libfuzzer/seeds.c $(FUZZ_SHARED)) $(ARCHIVE)
	$(LINK) $(call libs,$(LIBRARIES))
$(OWN_FUZZ_TARGETS:%=$(BUILD)/tests/fuzz_%): $(BUILD)/tests/%: $(BUILD)/obj/harness/libfuzzer/%.o \
		$(call objects,harness/libfuzzer/driver.c $(FUZZ_SHARED)) $(ARCHIVE)
	$(LINK) $(call libs,$(LIBRARIES))
test-inputs check-host host-programs: $(FUZZ_DRIVERS)

$(FUZZ_DIR)/seeds/made: $(BUILD)/tests/fuzz_seeds $(wildcard corpus/*/*.fcr)
	@rm -rf $(@D)
	$(call say,SEEDS,$(@D)) $< $(@D) $(sort $(filter %.fcr,$^)) && touch $@

.PHONY: fuzz fuzz-briefly check-more
fuzz: $(FUZZ_TARGETS:%=$(FUZZ_DIR)/%) $(FUZZ_DIR)/seeds/made ## Run each of FUZZ_TARGETS under libFuzzer for FUZZ_SECONDS
	@$(PYTHON) harness/libfuzzer/fuzz.py --seconds $(FUZZ_SECONDS) $(FUZZ_DIR) $(FUZZ_TARGETS)

check-more: fuzz-briefly
fuzz-briefly: $(OWN_FUZZ_TARGETS:%=$(FUZZ_DIR)/%) $(FUZZ_DIR)/seeds/made
	@$(PYTHON) harness/libfuzzer/fuzz.py --runs 3000 $(FUZZ_DIR) $(OWN_FUZZ_TARGETS)
