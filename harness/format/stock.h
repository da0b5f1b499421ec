/* The blobs that a reader has met, and the modules made of them. */
#pragma once

#include "harness/modules/space.h"

struct stock *stock_create(const char *recording_path, const struct arch *arch);
void stock_destroy(struct stock *stock);

/*
 * From now on modules are as module_wake() describes, and live as long as the stock. Otherwise each
 * has its descriptors for life, so the stock keeps only a few that are no longer mapped.
 */
void stock_rest_modules(struct stock *stock);

/* Each takes the payload of the record that it is named after. */
bool stock_read_blob(struct stock *stock, struct cursor *c, struct fc_error *err);
bool stock_read_blob_data(struct stock *stock, struct cursor *c, struct fc_error *err);

/* MAPPING borrows its name from C and its module from the stock. SPACE is what it will join. */
bool stock_read_map(struct stock *stock, struct cursor *c, const struct space *space,
		    struct mapping *mapping, struct fc_error *err);
