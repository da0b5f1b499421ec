# Programs that mix kinds of transfer and keep their own account, and the soak test of the truth.

ACCOUNT := $(BUILD)/tests/account
$(ACCOUNT): $(call objects,generators/transfers/account.c) $(ARCHIVE)
	$(LINK) $(call libs,$(LIBRARIES))

test-inputs: $(ACCOUNT)

.PHONY: soak-transfers
soak-transfers: $(FRAMECHECK) $(PLUGIN) $(ACCOUNT) ## Hold the truth against SOAK_COUNT random programs' own account of their frames
	@PYTHONDONTWRITEBYTECODE=1 $(PYTHON) generators/transfers/soak_transfers.py --framecheck $(FRAMECHECK) --account $(ACCOUNT) --folder $(BUILD)/soak \
		$(foreach a,$(ARCHES),--target $a $($a.triple)) $(addprefix --count ,$(SOAK_COUNT)) $(addprefix --seed ,$(SOAK_SEED)) \
		$(addprefix --kind ,$(SOAK_KINDS)) $(addprefix --jobs ,$(JOBS))

.PHONY: check-runtimes check-copied-stacks
check-runtimes: check-copied-stacks
check-copied-stacks: all
	@: $(call need,ruby,install ruby and python3-greenlet)
	@$(PYTEST) harness/tests/slow_copied_stacks.py
