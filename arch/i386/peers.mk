# GNU ld 2.40 turns the `push SYMBOL@GOT` of later compilers into a jump, and gold does not.
i386.stage_flags = $(if $(shell command -v $(i386.triple)-ld.gold),-fuse-ld=gold)
