# The QEMU plugin, and the fixtures: built for each target and recorded. Host flags never reach a
# fixture, whose flags are test inputs. docs/development.md describes what a fixture may declare.

PLUGIN := $(BUILD)/framecheck-plugin.so
PROGRAMS += $(PLUGIN)

$(PLUGIN): $(call objects,generators/recorder/engines/plugin/*.c) $(ARCHIVE)
	$(LINK) -shared $(call libs,glib-2.0 libelf) -ldl

# The fixtures, and what they declare.

FREESTANDING_SOURCES := $(filter-out %.plugin.c,$(wildcard fixtures/*.c fixtures/*.S arch/*/fixtures/*.c arch/*/fixtures/*.S))
LIBC_SOURCES := $(filter-out %.plugin.c,$(wildcard fixtures/libc/*.c fixtures/libc/*.cc))
FREESTANDING_FIXTURES := $(sort $(basename $(notdir $(FREESTANDING_SOURCES))))
LIBC_FIXTURES := $(sort $(basename $(notdir $(LIBC_SOURCES))))
FIXTURES ?= $(FREESTANDING_FIXTURES) $(LIBC_FIXTURES)
ifneq ($(filter-out $(FREESTANDING_FIXTURES) $(LIBC_FIXTURES),$(FIXTURES)),)
$(error unknown fixture $(filter-out $(FREESTANDING_FIXTURES) $(LIBC_FIXTURES),$(FIXTURES)); set FIXTURES to some of $(FREESTANDING_FIXTURES) $(LIBC_FIXTURES))
endif

# The line `/* @KEY WORD... */` in SOURCE sets the variable SOURCE.KEY.
DECLARATIONS := $(shell grep -H '^/\* @' $(FREESTANDING_SOURCES) $(LIBC_SOURCES) fixtures/runtime/loader.c | sed 's|:/\* @|.|; s| \*/$$||; s| |:=|; s| |^|g')
$(foreach line,$(DECLARATIONS),$(eval $(subst ^, ,$(line))))
fixtures/libc/callback.c.conformance ?= libc-static libc-dynamic
fixtures/libc/longjmp.c.conformance ?= libc-static libc-dynamic

# $(call guest_source,FIXTURE,ARCH) is empty if only other targets have that fixture.
guest_source = $(firstword $(filter arch/$2/fixtures/$1.% fixtures/$1.c fixtures/$1.S fixtures/libc/$1.c fixtures/libc/$1.cc,\
	$(FREESTANDING_SOURCES) $(LIBC_SOURCES)) $(wildcard fixtures/runtime/$1.c))

# What an arch.mk may leave out.
define guest_defaults
$1.compiler := $(if $(findstring clang,$($1.cc)),clang,gcc)
$1.cxx ?= $(subst clang,clang++,$(patsubst %gcc,%g++,$($1.cc)))
$1.clang ?= --target=$($1.triple)
$1.page_size ?= 4096
endef
$(foreach a,$(ALL_ARCHES),$(eval $(call guest_defaults,$a)))
PACKAGES += $(foreach a,$(ARCHES),$(if $(filter no,$($a.libc)),,$(patsubst gcc%,g++%,$(filter gcc gcc-%,$($a.packages)))))

# The variants. Each is a way to build a fixture: `flags`, and `traits`, the words by which a fixture
# or a target can rule it out. The matrix adds more.

GUEST_FLAGS := -Wall -Wextra -Werror -g1 -ffile-prefix-map=$(CURDIR)=. -fno-stack-protector
FREESTANDING := -ffreestanding -nostdlib -fvisibility=hidden -Wl,--build-id,-z,noexecstack
OPTIMISED := -O2 -fomit-frame-pointer -fasynchronous-unwind-tables
compiler.gcc.freestanding := -fno-tree-loop-distribute-patterns
compiler.clang.flags := -Qunused-arguments

link.static := $(FREESTANDING) -fno-pie -static
link.pie := $(FREESTANDING) -DRELOCATABLE -fPIE -pie -Wl,--no-dynamic-linker
link.shared := $(FREESTANDING) -DRELOCATABLE -fPIC -shared -Wl,-e,guest_run
link.libc-static := -pthread -fno-pie -static
link.libc-dynamic := -pthread -fPIE -pie

FREESTANDING_VARIANTS := static pie shared debug
LIBC_VARIANTS := libc-static libc-dynamic
$(foreach v,static pie shared $(LIBC_VARIANTS),\
	$(eval variant.$v.flags := $(OPTIMISED) $(link.$v))$(eval variant.$v.traits := $v O2 nofp ehframe))
variant.debug.flags := -O0 -fno-omit-frame-pointer -DFRAME_POINTER -fno-asynchronous-unwind-tables \
	-fno-unwind-tables $(link.static)
variant.debug.traits := debug O0 fp debugframe

# These take ARCH and VARIANT, and some a SOURCE.
is_libc = $(filter $(LIBC_VARIANTS),$(variant.$2.traits))
is_shared = $(filter shared,$(variant.$2.traits))
guest_compiler = $(or $(filter gcc clang,$(variant.$2.traits)),$($1.compiler))
guest_driver = $(if $(filter $($1.compiler),$(guest_compiler)),$(if $(filter %.cc,$3),$($1.cxx),$($1.cc)),\
	$(CLANG) $(if $(filter %.cc,$3),--driver-mode=g++) $($1.clang))
guest_flags = $(strip $(variant.$2.flags) $(compiler.$(guest_compiler).flags) $($1.flags) \
	$(if $(is_libc),,$(compiler.$(guest_compiler).freestanding) $($1.freestanding) -z max-page-size=$($1.page_size)) \
	$(foreach t,$(sort $(variant.$2.traits) $(if $(filter O0,$(variant.$2.traits)),debug)),$($1.flags.$t)) \
	$($3.flags) $($3.flags.$(guest_compiler)) $($3.flags.$1) $($3.flags.$1/$(guest_compiler)))
guest_compile = $(call need,$(firstword $(guest_driver)),run 'make setup ARCHES=$1$(if $(variant.$2.matrix), DEVELOPER=1)' or install $(call package_names,$1)) \
	$(call say,CC,$@) $(guest_driver) $(if $(filter %.cc,$3),-std=gnu++17,-std=gnu11) $(GUEST_FLAGS) $(guest_flags) \
	-Iarch/$1 -Ifixtures -o $@
guest_runtime = $(patsubst %,$(BUILD)/fixtures/$1/runtime/%-$2.o,$(if $(is_libc),hosted,freestanding start))
guest_inputs = arch/$1/arch.mk generators/generators.mk $(wildcard arch/*/guest.h fixtures/runtime/*.h) $(variant.$2.matrix)
source_inputs = $(wildcard $(dir $2)*.h $(if $(filter %.S,$2),fixtures/runtime/*.inc arch/$1/*.inc))
# $(call needed_objects,ARCH,VARIANT,SOURCE). An assembly file that a fixture needs is linked with it.
needed_objects = $(patsubst %.S,$(BUILD)/fixtures/$1/runtime/%-$2.o,$(filter %.S,$($3.needs)))
# NAME.plugin.c becomes NAME.1.so and NAME.2.so, with PLUGIN defined as that number.
guest_plugins = $(if $(wildcard fixtures/$2.plugin.c fixtures/libc/$2.plugin.c),$(BUILD)/fixtures/$1/$2.1.so $(BUILD)/fixtures/$1/$2.2.so)

# $(call record,ARCH,VARIANT,OPTIONS). A recording is made from the program's own folder and by a
# relative path, since the path's length moves the guest's stack. A library is given to its loader
# as standard input, since the number of a descriptor that it opened would depend on the engine.
record = $(call say,RECORD,$@) log="$(abspath $@).log" && cd $(<D) && "$(abspath $(FRAMECHECK))" record $3 $($(call guest_source,$*,$1).record) \
	--note 'flags=$(call guest_flags,$1,$2,$(call guest_source,$*,$1))' \
	-o "$(abspath $@)" -- $(if $(is_shared),./loader-static <$(<F),./$(<F) </dev/null) >"$$log" 2>&1 && \
	grep -aq '$(or $($(call guest_source,$*,$1).ends),exited with status 0)' "$$log" && mv "$$log" $(<F).log || { tail -n 5 "$$log" >&2; exit 2; }
record_inputs = $(BUILD)/fixtures/$1/%-$2 $(if $(is_shared),$(BUILD)/fixtures/$1/loader-static) $(PLUGIN) | $(FRAMECHECK)

# $(call guest_rules,ARCH,VARIANT)
define guest_rules
$(BUILD)/fixtures/$1/runtime/%-$2.o: $$$$(wildcard fixtures/runtime/$$$$*.c arch/$1/$$$$*.S) $(guest_inputs) fixtures/runtime/kernel.inc
	$$(call guest_compile,$1,$2,$$<) -c $$<

$(BUILD)/fixtures/$1/%-$2: $$$$(or $$$$(call guest_source,$$$$*,$1),no-such-fixture) $(guest_runtime) $(guest_inputs) \
		$$$$(call source_inputs,$1,$$$$(call guest_source,$$$$*,$1)) $$$$(call guest_plugins,$1,$$$$*) \
		$$$$(call needed_objects,$1,$2,$$$$(call guest_source,$$$$*,$1))
	$$(call guest_compile,$1,$2,$$<) $$< $$(filter %.o,$$^) $$($$<.libs) \
		$(foreach t,$(variant.$2.traits),$$($1.libs.$t)) $$(call variant.$2.then,$1)
endef

define recording_rules
$(BUILD)/recordings/$1/%-$2.fcr: $(record_inputs)
	$$(call record,$1,$2,--share-modules)

$(BUILD)/corpus/$1/%-$2.fcr: $(record_inputs)
	$$(call record,$1,$2,--label $1/$$*-$2)
endef

variant.plugin.flags := $(OPTIMISED) -fPIC -shared
variant.plugin.traits := libc-dynamic
# A freestanding one has its headers, code and tables in one segment.
variant.bare-plugin.flags := $(OPTIMISED) $(FREESTANDING) -fPIC -shared -Wl,-e,library_entry,-z,noseparate-code,-z,norelro
variant.bare-plugin.traits := shared
define plugin_rule
$(BUILD)/fixtures/$1/%.$2.so: fixtures/%.plugin.c $(call guest_inputs,$1,bare-plugin)
	$$(call guest_compile,$1,bare-plugin,$$<) -DPLUGIN=$2 $$< $(if $(filter clang,$($1.compiler)),-Xlinker --no-rosegment)

$(BUILD)/fixtures/$1/%.$2.so: fixtures/libc/%.plugin.c $(call guest_inputs,$1,plugin)
	$$(call guest_compile,$1,plugin,$$<) -DPLUGIN=$2 $$<
endef

$(foreach a,$(ALL_ARCHES),$(foreach n,1 2,$(eval $(call plugin_rule,$a,$n)))\
	$(foreach v,$(FREESTANDING_VARIANTS) $(LIBC_VARIANTS),$(eval $(call guest_rules,$a,$v))$(eval $(call recording_rules,$a,$v))))

# Which builds exist. $(call can_build,ARCH,VARIANT,SOURCE) asks the target, then the fixture.
allows = $(if $1,$(filter $1,$2),yes)
variant_kind = $(firstword $(variant.$2.traits))
can_build = $(and $3,$(strip $(if $(filter fixtures/libc/%,$3),$(and $(is_libc),$(filter-out no,$(or $($1.libc),yes))),\
	$(if $(is_libc),,$(call allows,$($1.variants),$(variant_kind))))),\
	$(if $($3.needs),$(wildcard arch/$1/$($3.needs)),yes),$(call allows,$($3.arches),$1),$(call allows,$($3.variants),$(variant_kind)),\
	$(if $(filter $($3.without),$1 $(guest_compiler) $(variant.$2.traits) $(addprefix $1/,$2 $(guest_compiler) $(variant.$2.traits))),,yes))
builds_for = $(foreach s,$(call guest_source,$2,$1),$(foreach v,$3,$(if $(strip $(call can_build,$1,$v,$s)),$1/$2-$v)))

# $(call builds,FIXTURES,VARIANTS) gives each ARCH/FIXTURE-VARIANT that exists for the chosen targets.
builds = $(strip $(foreach a,$(ARCHES),$(foreach f,$(filter $(FIXTURES),$1),$(call builds_for,$a,$f,$2))))

# $(call declared_builds,FIXTURES,KEY,DEFAULT) takes the variants that each fixture names under KEY.
declared_builds = $(strip $(foreach a,$(ARCHES),$(foreach f,$(filter $(FIXTURES),$1),\
	$(call builds_for,$a,$f,$(filter-out none,$(foreach s,$(call guest_source,$f,$a),$(or $($s.$2),$(call $3,$s))))))))
corpus_default = static debug
pie_default = $(if $($1.corpus),none,pie)
libc_default = $(firstword $($1.variants) libc-static)

DECLARED_CORPUS := $(call declared_builds,$(FREESTANDING_FIXTURES),corpus,corpus_default)
LIBC_BUILDS := $(call declared_builds,$(LIBC_FIXTURES),conformance,libc_default)
RECORDINGS := $(patsubst %,$(BUILD)/recordings/%.fcr,$(call declared_builds,$(FREESTANDING_FIXTURES),conformance,pie_default) \
	$(filter-out $(NO_PLUGIN:%=%/%),$(LIBC_BUILDS)))

# The stub would take most of an hour over the libc fixtures, and refuses threads.
UNRECORDED = $(filter $(NO_PLUGIN:%=%/%),$(LIBC_BUILDS))
.PHONY: name-gaps
conformance ci-conformance test-inputs: name-gaps
name-gaps:
	@:
	@$(if $(LEFT_OUT),echo 'Left out: $(LEFT_OUT). `make setup` found no compiler with a C library.' >&2)
	@$(if $(UNRECORDED),echo 'Not recorded: $(UNRECORDED). `make setup` found no QEMU that takes the plugin.' >&2)
