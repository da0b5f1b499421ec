/* Writes a program as one C file that needs no header of ours. */
#include <inttypes.h>

#include "generators/random/program.h"
#include "harness/base/macros.h"

static const char prelude[] =
	"#include <stdarg.h>\n"
	"#include <stddef.h>\n"
	"#include <stdint.h>\n"
	"\n"
	"#if __STDC_HOSTED__\n"
	"#include <stdlib.h>\n"
	"#else\n"
	"#define main fixture_main\n"
	"#define exit guest_exit\n"
	"_Noreturn void exit(int status);\n"
	"#endif\n"
	"\n"
	"#define HELPER static __attribute__((unused))\n"
	"#ifdef __clang__\n"
	"#define FRAME static __attribute__((noinline, used))\n"
	"#else\n"
	"#define FRAME static __attribute__((noipa, unused))\n"
	"#endif\n"
	"#define KEEP(value) __asm__ volatile(\"\" : \"+r\"(value) : : \"memory\")\n"
	"#define TO_FLOAT(value) ((double)(int32_t)((value) & 0xffff))\n"
	"#define TO_INTEGER(value) ((uint32_t)(int32_t)(value))\n"
	"/* The compiler must give the buffer a place, and read it again after the calls. */\n"
	"#define HOLD(buffer, words, value) do { \\\n"
	"\tuint32_t *held = buffer; \\\n"
	"\theld[0] = value; \\\n"
	"\theld[(words) - 1] = value >> 1; \\\n"
	"\tKEEP(held); \\\n"
	"} while (0)\n"
	"\n"
	"FRAME __attribute__((cold)) void rarely(void)\n"
	"{\n"
	"\t__asm__ volatile(\"\");\n"
	"}\n"
	"\n"
	"struct job {\n"
	"\tuint32_t (*function)(uint32_t);\n"
	"\tuint32_t *value;\n"
	"};\n"
	"\n"
	"FRAME int run_job(const void *key, const void *element)\n"
	"{\n"
	"\tconst struct job *job = key;\n"
	"\n"
	"\t*job->value = job->function(*(const uint32_t *)element);\n"
	"\treturn 0;\n"
	"}\n"
	"\n"
	"/* Through a pointer, since glibc's header would put bsearch inline. */\n"
	"FRAME uint32_t call_back(uint32_t (*function)(uint32_t), uint32_t argument)\n"
	"{\n"
	"\tuint32_t result = 0;\n"
	"\tstruct job job = {function, &result};\n"
	"#if __STDC_HOSTED__\n"
	"\t__typeof__(bsearch) *volatile search = bsearch;\n"
	"\n"
	"\tsearch(&job, &argument, 1, sizeof(argument), run_job);\n"
	"#else\n"
	"\trun_job(&job, &argument);\n"
	"#endif\n"
	"\treturn result;\n"
	"}\n"
	"\n"
	"FRAME _Noreturn void finish(int status)\n"
	"{\n"
	"\texit(status);\n"
	"}\n";

struct printer {
	GString *out;
	const struct program *program;
	const struct function *function;
	int depth; /* also tells apart the names of nested blocks */
};

static PRINTF_LIKE(2, 3) void line(struct printer *p, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_autofree char *text = g_strdup_vprintf(format, args);

	va_end(args);
	p->depth -= *text == '}';
	for (int i = 0; *text && i < p->depth; i++)
		g_string_append_c(p->out, '\t');
	g_string_append_printf(p->out, "%s\n", text);
	p->depth += g_str_has_suffix(text, "{");
}

/* A call of function INDEX, known as NAME, from a function that has COUNT variables. */
static char *call_text(const struct program *program, unsigned index, const char *name,
		       unsigned count, unsigned from)
{
	const struct function *f = &program->functions[index];
	const bool in_struct = f->passing == PASS_STRUCT;
	GString *text = g_string_new(NULL);

	if (name)
		g_string_append_printf(text, "%s(", name);
	else
		g_string_append_printf(text, "f%u(", index);
	if (in_struct)
		g_string_append_printf(text, "(struct s%u){{", index);
	for (unsigned i = 0; i < f->integer_parameters; i++)
		g_string_append_printf(text, "%sv%u", i ? ", " : "", (from + i) % count);
	if (in_struct)
		g_string_append(text, "}}");
	for (unsigned i = 0; i < f->float_parameters; i++)
		g_string_append_printf(text, ", TO_FLOAT(v%u)", (from + i) % count);
	return g_string_free(g_string_append(text, in_struct ? ").v[0]" : ")"), FALSE);
}

static void print_return(struct printer *p, const char *value)
{
	if (p->function->passing == PASS_STRUCT)
		line(p, "return (struct s%td){{%s}};", p->function - p->program->functions, value);
	else
		line(p, "return %s;", value);
}

static void print_call(struct printer *p, const struct statement *s)
{
	g_autofree char *call =
		call_text(p->program, s->callee, s->kind == STATEMENT_INDIRECT ? "pointer" : NULL,
			  p->function->integers, s->from);

	if (s->kind == STATEMENT_TAIL_CALL) {
		print_return(p, call);
		return;
	}
	if (s->kind == STATEMENT_RECURSE) {
		line(p, "if (fuel) {");
		line(p, "fuel--;");
	} else if (s->kind == STATEMENT_INDIRECT) {
		line(p, "{");
		line(p, "__typeof__(f%u) *volatile pointer = f%u;", s->callee, s->callee);
	}
	line(p, "v%u ^= %s;", s->to, call);
	if (s->kind != STATEMENT_CALL)
		line(p, "}");
}

static void print_block(struct printer *p, const struct statement *first);

static void print_buffer(struct printer *p, const struct statement *s)
{
	const int n = p->depth;

	line(p, "{");
	if (s->kind == STATEMENT_VLA || s->kind == STATEMENT_ALLOCA)
		line(p, "const size_t words%d = %u + v%u %% 8;", n, s->constant, s->from);
	else
		line(p, "enum { words%d = %u };", n, s->constant);
	if (s->kind == STATEMENT_ALLOCA)
		line(p, "uint32_t *buffer%d = __builtin_alloca(4 * words%d);", n, n);
	else if (s->kind == STATEMENT_ALIGNED)
		line(p, "_Alignas(%u) uint32_t buffer%d[words%d];", 4 * s->constant, n, n);
	else
		line(p, "uint32_t buffer%d[words%d];", n, n);
	line(p, "HOLD(buffer%d, words%d, v%u);", n, n, s->from);
	print_block(p, s->blocks[0]);
	line(p, "v%u += buffer%d[0] + buffer%d[words%d - 1];", s->to, n, n, n);
	line(p, "}");
}

static void print_control(struct printer *p, const struct statement *s)
{
	if (s->kind == STATEMENT_SWITCH) {
		line(p, "switch (v%u %% 8) {", s->from);
		for (unsigned i = 0; i < PROGRAM_MAX_BLOCKS; i++) {
			line(p, "case %u: {", i);
			print_block(p, s->blocks[i]);
			line(p, "} break;");
		}
		line(p, "}");
		return;
	}
	if (s->kind == STATEMENT_LOOP) {
		line(p, "for (int i%d = 0; i%d < %u; i%d++) {", p->depth, p->depth, s->constant,
		     p->depth);
	} else if (s->kind == STATEMENT_COLD) {
		line(p, "if (__builtin_expect(v%u >> %u & 1, 0)) {", s->from, s->constant);
		line(p, "rarely();");
	} else {
		line(p, "if (v%u >> %u & 1) {", s->from, s->constant);
	}
	print_block(p, s->blocks[0]);
	if (s->blocks[1]) {
		line(p, "} else {");
		print_block(p, s->blocks[1]);
	}
	line(p, "}");
}

static void print_statement(struct printer *p, const struct statement *s)
{
	g_autofree char *value = NULL;

	switch (s->kind) {
	case STATEMENT_MIX:
		line(p, "v%u = v%u * %#xu + (v%u >> 3);", s->to, s->to, s->constant, s->from);
		break;
	case STATEMENT_FLOAT:
		line(p, "v%u += TO_INTEGER(d%u);", s->to, s->constant);
		line(p, "d%u = TO_FLOAT(v%u);", s->constant, s->from);
		break;
	case STATEMENT_CALLBACK:
		line(p, "v%u ^= call_back(enter_f%u, v%u);", s->to, s->callee, s->from);
		break;
	case STATEMENT_CALL:
	case STATEMENT_INDIRECT:
	case STATEMENT_RECURSE:
	case STATEMENT_TAIL_CALL:
		print_call(p, s);
		break;
	case STATEMENT_RETURN:
		value = g_strdup_printf("v%u + %#xu", s->from, s->constant);
		print_return(p, value);
		break;
	case STATEMENT_BRANCH:
	case STATEMENT_COLD:
	case STATEMENT_LOOP:
	case STATEMENT_SWITCH:
		print_control(p, s);
		break;
	default:
		print_buffer(p, s);
	}
}

static void print_block(struct printer *p, const struct statement *first)
{
	for (const struct statement *s = first; s; s = s->next)
		print_statement(p, s);
}

static void print_signature(struct printer *p, unsigned index, const char *end)
{
	const struct function *f = &p->program->functions[index];

	g_string_append(p->out, f->may_inline ? "HELPER " : "FRAME ");
	if (f->passing == PASS_STRUCT)
		g_string_append_printf(p->out, "struct s%u f%u(struct s%u s", index, index, index);
	else
		g_string_append_printf(p->out, "uint32_t f%u(uint32_t v0", index);
	for (unsigned i = 1; f->passing == PASS_PLAIN && i < f->integer_parameters; i++)
		g_string_append_printf(p->out, ", uint32_t v%u", i);
	for (unsigned i = 0; f->passing != PASS_VARIADIC && i < f->float_parameters; i++)
		g_string_append_printf(p->out, ", double d%u", i);
	line(p, "%s)%s", f->passing == PASS_VARIADIC ? ", ..." : "", end);
}

static void print_parameters(struct printer *p)
{
	const struct function *f = p->function;

	for (unsigned i = 0; f->passing == PASS_STRUCT && i < f->integer_parameters; i++)
		line(p, "uint32_t v%u = s.v[%u];", i, i);
	if (f->passing != PASS_VARIADIC)
		return;
	line(p, "va_list arguments;");
	line(p, "va_start(arguments, v0);");
	for (unsigned i = 1; i < f->integer_parameters; i++)
		line(p, "uint32_t v%u = va_arg(arguments, uint32_t);", i);
	for (unsigned i = 0; i < f->float_parameters; i++)
		line(p, "double d%u = va_arg(arguments, double);", i);
	line(p, "va_end(arguments);");
}

static void print_function(struct printer *p, unsigned index)
{
	const struct function *f = p->function = &p->program->functions[index];
	g_autofree char *early = g_strdup_printf("v0 + %u", index);

	line(p, "%s", "");
	print_signature(p, index, "");
	line(p, "{");
	print_parameters(p);
	if (f->returns_early) {
		line(p, "if (v0 %% 4 == 0) {");
		print_return(p, early);
		line(p, "}");
	}
	for (unsigned i = f->integer_parameters; i < f->integers; i++)
		line(p, "uint32_t v%u = v%u * %d + %u; KEEP(v%u);", i, i - 1, PROGRAM_MULTIPLIER, i,
		     i);
	for (unsigned i = f->float_parameters; i < f->floats; i++)
		line(p, "double d%u = TO_FLOAT(v0 + %u);", i, i);
	print_block(p, f->body);
	line(p, "uint32_t sum = v0;");
	for (unsigned i = 1; i < f->integers; i++)
		line(p, "sum = sum * %d + v%u;", PROGRAM_MULTIPLIER, i);
	for (unsigned i = 0; i < f->floats; i++)
		line(p, "sum = sum * %d + TO_INTEGER(d%u);", PROGRAM_MULTIPLIER, i);
	print_return(p, "sum");
	line(p, "}");
}

static void print_declarations(struct printer *p, unsigned index)
{
	const struct function *f = &p->program->functions[index];
	g_autofree char *call = call_text(p->program, index, NULL, 1, 0);

	if (f->passing == PASS_STRUCT)
		line(p, "struct s%u { uint32_t v[%u]; };", index, f->integer_parameters);
	print_signature(p, index, ";");
	line(p, "HELPER uint32_t enter_f%u(uint32_t v0) { return %s; }", index, call);
}

static void print_main(struct printer *p)
{
	const struct program *program = p->program;

	line(p, "\nint main(void)\n{");
	line(p, "uint32_t sum = %#xu;", program->input);
	line(p, "KEEP(sum);");
	line(p, "for (uint32_t round = 0; round < %d; round++) {", PROGRAM_ROUNDS);
	line(p, "sum = sum * %d + enter_f0(sum) + round;", PROGRAM_MULTIPLIER);
	line(p, "}");
	line(p, program->ends_without_return ? "finish(sum != %#xu);" : "return sum != %#xu;",
	     program->checksum);
	line(p, "}");
}

char *program_print(const struct program *program)
{
	struct printer p = {.out = g_string_new(NULL), .program = program};

	line(&p,
	     "/* framecheck generate --seed %" PRIu64
	     ". It exits with 0 if it computed the right checksum. */",
	     program->seed);
	line(&p, "%s", prelude);
	line(&p, "HELPER unsigned fuel = %u;\n", program->fuel);
	for (unsigned i = 0; i < program->function_count; i++)
		print_declarations(&p, i);
	for (unsigned i = 0; i < program->function_count; i++)
		print_function(&p, i);
	print_main(&p);
	return g_string_free(p.out, FALSE);
}
