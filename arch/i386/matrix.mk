# These push arguments between the fixture's own directives, which then spoil more than they mean to.
fixtures/wrong_cfi.c.without += i386/Os i386/clang
