# The QEMU plugin, and the fixtures: built for each target and recorded. Host flags never reach a
# fixture, whose flags are test inputs.

PLUGIN := $(BUILD)/framecheck-plugin.so
PROGRAMS += $(PLUGIN)

$(PLUGIN): $(call objects,generators/plugin/*.c) $(ARCHIVE)
	$(LINK) -shared $(call libs,glib-2.0 libelf) -ldl

FREESTANDING_FIXTURES := $(sort $(basename $(notdir $(wildcard fixtures/*.c))))
LIBC_FIXTURES := $(sort $(basename $(notdir $(wildcard fixtures/libc/*.c))))
FIXTURES ?= $(FREESTANDING_FIXTURES) $(LIBC_FIXTURES)

GUEST_FLAGS := -std=gnu11 -Wall -Wextra -Werror -g1 -ffile-prefix-map=$(CURDIR)=. -fno-stack-protector
FREESTANDING := -ffreestanding -nostdlib -fvisibility=hidden -fno-tree-loop-distribute-patterns \
	-Wl,--build-id,-z,max-page-size=4096,-z,noexecstack
OPTIMISED := -O2 -fomit-frame-pointer -fasynchronous-unwind-tables

# A variant is a way to build a fixture: its flags, and the part of the runtime that starts it.
variant.static.flags := $(OPTIMISED) $(FREESTANDING) -fno-pie -static
variant.pie.flags := $(OPTIMISED) $(FREESTANDING) -DRELOCATABLE -fPIE -pie -Wl,--no-dynamic-linker
variant.shared.flags := $(OPTIMISED) $(FREESTANDING) -DRELOCATABLE -fPIC -shared -Wl,-e,guest_run
variant.debug.flags := -O0 -fno-omit-frame-pointer -DFRAME_POINTER -fno-asynchronous-unwind-tables \
	-fno-unwind-tables $(FREESTANDING) -fno-pie -static
variant.libc-static.flags := $(OPTIMISED) -fno-pie -static
variant.libc-dynamic.flags := $(OPTIMISED) -fPIE -pie
FREESTANDING_VARIANTS := static pie shared debug
LIBC_VARIANTS := libc-static libc-dynamic

guest_runtime = $(if $(filter libc-%,$2),fixtures/runtime/hosted.c,fixtures/runtime/freestanding.c arch/$1/start.S)
guest_source = $(firstword $(wildcard fixtures/$1.c fixtures/libc/$1.c fixtures/runtime/$1.c))

# $(call guest_rules,ARCH,VARIANT). A recording is made from the program's own folder and by a
# relative path, since the path's length moves the guest's stack. A library is given to its loader
# as standard input, since the number of a descriptor that it opened would depend on the engine.
define guest_rules
$(BUILD)/fixtures/$1/%-$2: $$$$(call guest_source,$$$$*) $(call guest_runtime,$1,$2) arch/$1/guest.h fixtures/runtime/fixture.h generators/generators.mk
	$$(call need,$(firstword $($1.cc)),run 'make setup ARCHES=$1' or install $($1.packages))
	$$(call say,CC,$$@) $($1.cc) $(GUEST_FLAGS) $$(variant.$2.flags) -Iarch/$1 -Ifixtures -o $$@ $$(filter %.c %.S,$$^)

$(BUILD)/recordings/$1/%-$2.fcr: $(BUILD)/fixtures/$1/%-$2 $(if $(filter shared,$2),$(BUILD)/fixtures/$1/loader-static) $(PLUGIN) | $(FRAMECHECK)
	$$(call record,$1,$2,--share-modules)

$(BUILD)/corpus/$1/%-$2.fcr: $(BUILD)/fixtures/$1/%-$2 $(if $(filter shared,$2),$(BUILD)/fixtures/$1/loader-static) $(PLUGIN) | $(FRAMECHECK)
	$$(call record,$1,$2,--label $1/$$*-$2)
endef

record = $(call need,$($1.qemu),run 'make setup' or install qemu-user) \
	$(call say,RECORD,$@) cd $(<D) && "$(abspath $(FRAMECHECK))" record $3 --note 'flags=$(variant.$2.flags)' \
	-o "$(abspath $@)" -- $(if $(filter shared,$2),./loader-static <$(<F),./$(<F) </dev/null) >$(<F).log 2>&1 && \
	grep -aq 'exited with status 0' $(<F).log || { tail -n 5 $(<F).log >&2; exit 2; }

$(foreach a,$(ALL_ARCHES),$(foreach v,$(FREESTANDING_VARIANTS) $(LIBC_VARIANTS),$(eval $(call guest_rules,$a,$v))))

# $(call builds,FIXTURES,VARIANTS) gives ARCH/FIXTURE-VARIANT for each chosen target.
builds = $(foreach a,$(ARCHES),$(foreach f,$(filter $(FIXTURES),$1),$(addprefix $a/$f-,$2)))

RECORDINGS := $(patsubst %,$(BUILD)/recordings/%.fcr,\
	$(call builds,$(FREESTANDING_FIXTURES),pie) $(call builds,$(LIBC_FIXTURES),$(LIBC_VARIANTS)))
