#include "harness/unwind/id_table.h"

#include <stdint.h>
#include <stdlib.h>

enum {
	MIN_BUCKETS = 16
};

void id_table_deinit(struct id_table *table, void (*destroy)(void *node))
{
	for (size_t i = 0; i < table->bucket_count; i++) {
		for (struct id_node *node = table->buckets[i], *next; node; node = next) {
			next = node->next;
			destroy(node);
		}
	}
	free(table->buckets);
}

static struct id_node **find_link(const struct id_table *table, pid_t id)
{
	const uint64_t hash = (uint32_t)id * UINT64_C(0x9e3779b97f4a7c15) >> 32;
	struct id_node **link = &table->buckets[hash & (table->bucket_count - 1)];

	while (*link && (*link)->id != id)
		link = &(*link)->next;
	return link;
}

/* Without memory the table keeps its size, and is only slower. */
static void resize(struct id_table *table, size_t bucket_count)
{
	struct id_table resized = {calloc(bucket_count, sizeof(struct id_node *)), bucket_count,
				   table->count};

	if (!resized.buckets)
		return;
	for (size_t i = 0; i < table->bucket_count; i++) {
		for (struct id_node *node = table->buckets[i], *next; node; node = next) {
			next = node->next;
			node->next = NULL;
			*find_link(&resized, node->id) = node;
		}
	}
	free(table->buckets);
	*table = resized;
}

void *id_table_find(const struct id_table *table, pid_t id)
{
	return table->count ? *find_link(table, id) : NULL;
}

bool id_table_add(struct id_table *table, struct id_node *node)
{
	if (table->count >= table->bucket_count)
		resize(table, table->bucket_count ? 2 * table->bucket_count : MIN_BUCKETS);
	if (!table->buckets)
		return false;
	node->next = NULL;
	*find_link(table, node->id) = node;
	table->count++;
	return true;
}

void *id_table_remove(struct id_table *table, pid_t id)
{
	struct id_node *node = id_table_find(table, id);

	if (!node)
		return NULL;
	*find_link(table, id) = node->next;
	if (--table->count < table->bucket_count / 8 && table->bucket_count > MIN_BUCKETS)
		resize(table, table->bucket_count / 2);
	return node;
}
