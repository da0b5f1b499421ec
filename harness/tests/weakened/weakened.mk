# The reference with features taken out, by which the probes are themselves tested (docs/probes.md).

WEAKENED := $(BUILD)/weakened/adapter

# The edited copies come before the archive, and so replace its members.
$(WEAKENED): $(wildcard harness/tests/weakened/*.py harness/tests/weakened/*.h) $(BUILD)/adapters/reference $(call objects,harness/adapters/kit_holdings.c harness/adapters/kit_backtrace.c) $(ARCHIVE)
	$(call say,CC,$@) $(PYTHON) -B harness/tests/weakened/generate.py $(@D) && \
	for source in $(@D)/*.c; do $(CC) $(HOST_CPPFLAGS) $(HOST_CFLAGS) -O1 -w -c -o $${source%.c}.o $$source || exit; done && \
	$(CC) $(HOST_CFLAGS) $(LDFLAGS) -o $@ $$(ls $(@D)/*.c | sed 's/c$$/o/') $(filter %.o,$^) $(ARCHIVE) $(call libs,$(LIBRARIES)) -ldl

test-inputs: $(WEAKENED)

.PHONY: check-weakened
check-weakened: all $(WEAKENED) ## Take each feature from the reference, on every target and with the whole corpus
	@FC_EVERY_TARGET=1 $(PYTEST) harness/tests/test_weakened.py
