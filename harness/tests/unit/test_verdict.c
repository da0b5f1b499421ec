/* The judge's rules, on a sample of three frames and evidence that is set by hand. */
#include "harness/subject/verdict.h"
#include "harness/tests/unit/unit.h"

enum {
	DEPTH = 3,
	RBX = 3,
	RSP = 7
};

struct scene {
	enum evidence_kind obstacle;  /* to the pc and everything else from frame 2 on */
	bool only_rbx;		      /* the obstacle is to rbx alone */
	size_t count;		      /* frames reported */
	enum frame_method method;     /* of frame 2 */
	uint64_t pc_error, rbx_error; /* added in frame 2 */
	bool omit_rbx, violated;
	bool borrowed; /* frame 1's row relies on a scratch register */
};

static struct judgement judge(struct scene scene)
{
	const struct arch *arch = arch_by_name("x86_64");
	const int rbx = arch_reg_by_dwarf(arch, RBX);
	struct arch_support support = {arch, regset_or(REGSET_PC_SP, regset_of(rbx))};
	struct true_frame truth[DEPTH] = {0};
	struct way ways[DEPTH + 1] = {0};
	struct answer_frame frames[DEPTH + 1];
	uint8_t entries[DEPTH + 1][24];
	struct judgement judgement;
	struct checker checker;

	memset(support.masks, 0xff, sizeof(support.masks));
	for (size_t i = 0; i <= DEPTH; i++) {
		const struct regset blocked = i < 2	       ? (struct regset){0}
					      : scene.only_rbx ? regset_of(rbx)
							       : REGSET_ALL;

		if (i < DEPTH) {
			truth[i].regs = (struct regs){REGSET_PC_SP, {0x100 + i, 0x8000 + 16 * i}};
			regs_set(&truth[i].regs, rbx, 50 + i);
		}
		ways[i].judged = i == 2 && scene.violated ? REGSET_PC_SP : support.regs;
		if (scene.obstacle == EVIDENCE_NO_CFI)
			ways[i].obstacles.no_cfi = blocked;
		if (scene.obstacle == EVIDENCE_BAD_CFI)
			ways[i].obstacles.bad_cfi = blocked;
		if (scene.obstacle == EVIDENCE_OUTSIDE_SAMPLE)
			ways[i].obstacles.outside = blocked;
		store_uint(entries[i], 4, false, RSP);
		store_uint(entries[i] + 4, 8, false, 0x8000 + 16 * i);
		store_uint(entries[i] + 12, 4, false, RBX);
		store_uint(entries[i] + 16, 8, false, 50 + i + (i == 2 ? scene.rbx_error : 0));
		frames[i] = (struct answer_frame){
			0x100 + i + (i == 2 ? scene.pc_error : 0),
			i == 2 ? scene.method : METHOD_UNSTATED,
			.regs = cursor_over(entries[i], i == 2 && scene.omit_rbx ? 12 : 24, false)};
	}
	checker_init(&checker, arch, 0);
	judge_answer(
		&(struct sample){
			.frames = (const struct true_frame *[]){&truth[0], &truth[1], &truth[2]},
			.frame_count = DEPTH},
		&(struct evidence){
			scene.obstacle, scene.obstacle && !scene.only_rbx ? 2 : SIZE_MAX,
			scene.borrowed ? 1 : SIZE_MAX,
			.ways = (const struct way *[]){&ways[0], &ways[1], &ways[2], &ways[3]}},
		&checker, &support, &(struct answer){.frames = frames, .frame_count = scene.count},
		&judgement, NULL);
	return judgement;
}

#define assert_verdict(expected, ...) \
	assert_string_equal(verdict_names[judge((struct scene){__VA_ARGS__}).verdict], expected)

TEST(with_complete_evidence_nothing_is_excused)
{
	assert_verdict("pass", .count = 3);
	assert_verdict("short", .count = 2);
	assert_verdict("short", .count = 0);
	assert_verdict("extra-frame", .count = 4);
	assert_verdict("wrong-frame", .count = 3, .pc_error = 1, .method = METHOD_GUESS);
	assert_verdict("wrong-register", .count = 3, .rbx_error = 1);
	assert_verdict("lost-register", .count = 3, .omit_rbx = true);
	assert_verdict("pass", .count = 3, .rbx_error = 1, .violated = true);
}

TEST(each_obstacle_excuses_what_it_should)
{
	for (enum evidence_kind obstacle = EVIDENCE_NO_CFI; obstacle <= EVIDENCE_OUTSIDE_SAMPLE;
	     obstacle++) {
		assert_verdict("pass", obstacle, .count = 2);
		assert_verdict("short", obstacle, .count = 1);
		assert_verdict("pass", obstacle, true, .count = 3, .omit_rbx = true);
		assert_verdict("wrong-frame", obstacle, true, .count = 3, .pc_error = 1);
	}
	assert_verdict("pass", EVIDENCE_BAD_CFI, .count = 3, .pc_error = 1);
	assert_verdict("bad-guess", EVIDENCE_NO_CFI, .count = 3, .pc_error = 1);
	assert_verdict("bad-guess", EVIDENCE_NO_CFI, .count = 4);
	assert_verdict("wrong-frame", EVIDENCE_OUTSIDE_SAMPLE, .count = 3, .pc_error = 1);
	assert_verdict("bad-guess", EVIDENCE_OUTSIDE_SAMPLE, .count = 3, .pc_error = 1,
		       .method = METHOD_GUESS);
	assert_verdict("wrong-register", EVIDENCE_OUTSIDE_SAMPLE, true, .count = 3, .rbx_error = 1);
}

TEST(being_right_by_cfi_past_an_obstacle_is_a_doubt_about_the_checker)
{
	struct judgement by_cfi =
		judge((struct scene){EVIDENCE_BAD_CFI, .count = 3, .method = METHOD_CFI});
	struct judgement by_guess =
		judge((struct scene){EVIDENCE_NO_CFI, .count = 3, .method = METHOD_GUESS});
	struct judgement past_no_cfi =
		judge((struct scene){EVIDENCE_NO_CFI, .count = 3, .method = METHOD_CFI});
	struct judgement trusting = judge((struct scene){EVIDENCE_NO_CFI, .count = 3,
							 .method = METHOD_CFI, .borrowed = true});

	assert_true(regset_any(past_no_cfi.faults[VERDICT_DOUBT]));
	assert_false(regset_any(trusting.faults[VERDICT_DOUBT]));
	assert_true(by_cfi.verdict == VERDICT_PASS && regset_any(by_cfi.faults[VERDICT_DOUBT]));
	assert_true(by_guess.whole_stack && !regset_any(by_guess.faults[VERDICT_DOUBT]));
}

TEST(every_fault_is_kept_and_not_only_the_worst)
{
	struct judgement judgement = judge((struct scene){.count = 4, .omit_rbx = true});

	assert_true(judgement.verdict == VERDICT_EXTRA_FRAME &&
		    regset_any(judgement.faults[VERDICT_LOST_REGISTER]));
	assert_false(judgement.whole_stack);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(with_complete_evidence_nothing_is_excused),
		cmocka_unit_test(each_obstacle_excuses_what_it_should),
		cmocka_unit_test(being_right_by_cfi_past_an_obstacle_is_a_doubt_about_the_checker),
		cmocka_unit_test(every_fault_is_kept_and_not_only_the_worst),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
