# Turns lines of "id, answer, expected" into results: a case passes when the two agree.
BEGIN { FS = "\t" }
{ printf "{\"id\": \"%s\", \"prediction\": \"%s\", \"pass\": %s}\n", $1, $2, ($2 == $3 ? "true" : "false") }
