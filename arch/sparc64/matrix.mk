# clang's position-independent code reads its GOT before the freestanding runtime could relocate it.
$(foreach source,$(FREESTANDING_SOURCES),$(eval $(source).without += sparc64/pie.clang.% sparc64/shared.clang.%))
# clang cannot realign a frame that also has an alloca.
fixtures/aligned_frame.c.without += sparc64/clang
