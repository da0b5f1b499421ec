# Counts generated words with arrays, regular expressions, recursion and formatted output.
function digits(n) { return n < 10 ? 1 : 1 + digits(int(n / 10)) }
BEGIN {
	for (i = 1; i <= 2000; i++) {
		word = sprintf("w%d-%x", i % 97, i * 7919 % 251)
		sub(/[a-f]+$/, "z", word)
		count[toupper(word)] += digits(i) + split(word, parts, "-") + i / 8
	}
	for (word in count) { words++; total += count[word] }
	printf "%d words, %.2f\n", words, total
}
