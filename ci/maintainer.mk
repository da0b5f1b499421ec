# For work on elfutils itself. docs/porting.md describes both targets.

EDIT_TEST := $(BUILD)/edit-test
need_tree = $(if $(ELFUTILS_SRC),,$(error name your elfutils tree, as in 'make $@ ELFUTILS_SRC=~/elfutils'))

.PHONY: edit-test port
# `merge` prints the one shard as text, and gives the exit status.
edit-test: all libdw ## Rebuild ELFUTILS_SRC, check the corpus, and print what changed since the last run
	@$(need_tree) mkdir -p $(EDIT_TEST) && $(FRAMECHECK) check --expect corpus/expectations $(LIBDW_UNWINDERS:%=--unwinder %@src) \
		--layout full --layout perf $(CHECK_FLAGS) --shard 1/1 --format json $(CORPUS_FOLDERS) >$(EDIT_TEST)/now.json; test $$? -le 1
	@$(FRAMECHECK) merge $(EDIT_TEST)/now.json; status=$$?; \
		if [ -f $(EDIT_TEST)/last.json ]; then printf '\nSince the last run:\n'; $(FRAMECHECK) diff $(EDIT_TEST)/last.json $(EDIT_TEST)/now.json; fi; \
		mv $(EDIT_TEST)/now.json $(EDIT_TEST)/last.json && exit $$status

port: all libdw ## Rebuild ELFUTILS_SRC, and print the checklist for its port to TARGET
	@$(need_tree) $(FRAMECHECK) port $(CHECK_FLAGS) $(or $(TARGET),$(error name the target, as in 'make port TARGET=s390x'))
