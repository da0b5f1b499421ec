/* ppc64le. v20-v31 are preserved whole. Each function changes one, and does not restore it. */
#define F(name, body)                                                       \
	void name(void *);                                                  \
	__asm__(".text\n.machine power9\n.type " #name ",@function\n" #name \
		": .cfi_startproc\n" body "\n blr\n .cfi_endproc\n.size " #name ",.-" #name);
F(over_float, "lxvd2x 32,0,3; xxlor 14,32,32")
F(second_half, "mfvsrd 4,52; li 5,77; mtvsrdd 52,4,5")
F(first_half, "mfvsrld 4,53; li 5,77; mtvsrdd 53,5,4")
F(whole, "lxvd2x 54,0,3")
F(scalar, "lxsdx 55,0,3; xsadddp 55,55,55")
int main(void)
{
	static double data[2] = {1.5, 2.5};
	over_float(data), second_half(data), first_half(data), whole(data), scalar(data);
	return 0;
}
