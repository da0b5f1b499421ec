/* A hash table from a pid or tid to a node inside the caller's struct. It grows and shrinks. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

struct id_node {
	struct id_node *next;
	pid_t id;
};

/* All zeroes is an empty table. */
struct id_table {
	struct id_node **buckets;
	size_t bucket_count, count;
};

/* Calls DESTROY on every node. */
void id_table_deinit(struct id_table *table, void (*destroy)(void *node));

void *id_table_find(const struct id_table *table, pid_t id);

/* NODE's id must be new. False if memory ran out. */
bool id_table_add(struct id_table *table, struct id_node *node);

/* Returns the node, or NULL. */
void *id_table_remove(struct id_table *table, pid_t id);
