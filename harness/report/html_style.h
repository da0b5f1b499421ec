/* The HTML report's style sheet. A mark and a word repeat whatever a colour says. */
#pragma once

static const char html_style[] =
	":root{color-scheme:light dark;--ink:#1c2128;--dim:#57606a;--paper:#fff;--line:#d0d7de;"
	"--code:#f3f5f7;--passed:#d3f0d9;--known:#fdeebb;--failed:#fbc9c6}\n"
	"@media(prefers-color-scheme:dark){:root{--ink:#e6edf3;--dim:#a5aeb8;--paper:#0f1318;"
	"--line:#3a424c;--code:#1b2129;--passed:#173d24;--known:#4a3b0d;--failed:#661f1f}}\n"
	"body{font:14px/1.45 system-ui,sans-serif;color:var(--ink);background:var(--paper);"
	"margin:20px 24px}\n"
	"h1{font-size:22px;margin:0}h2{font-size:17px;margin:20px 0 8px}\n"
	"p{margin:6px 0;max-width:76em;overflow-wrap:anywhere}.dim,small{color:var(--dim)}\n"
	".wide{overflow-x:auto;margin:10px 0}table{border-collapse:collapse}\n"
	"th,td{border:1px solid var(--line);padding:3px 9px;text-align:left;white-space:nowrap}\n"
	".counts td{text-align:right;font-variant-numeric:tabular-nums}\n"
	"#matrix td{padding:0;text-align:center}#matrix thead th+th{text-align:center}\n"
	"#matrix a{display:block;padding:4px 10px;color:inherit;text-decoration:none}\n"
	"#matrix a:hover,#matrix a:focus{outline:2px solid var(--ink);outline-offset:-2px}\n"
	"#matrix small{display:block;font-size:11px}\n"
	".passed{background:var(--passed)}.known{background:var(--known)}\n"
	".failed,mark{background:var(--failed);color:inherit;font-weight:700}\n"
	".skipped{color:var(--dim)}.tag{padding:1px 6px;border-radius:4px}\n"
	".cell{display:none}.cell:target{display:block}\n"
	"details{border:1px solid var(--line);border-radius:6px;padding:6px 10px;margin:6px 0}\n"
	"summary{cursor:pointer}.remarks{white-space:pre-line}.frames td,pre{font:12px/1.5 "
	"ui-monospace,monospace}\n"
	"pre{background:var(--code);padding:6px 9px;margin:6px 0;white-space:pre-wrap;"
	"overflow-wrap:anywhere}\n"
	"@media print{.cell{display:block}}\n";
