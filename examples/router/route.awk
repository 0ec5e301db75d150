# A toy stand-in for a model. It reads the examples in its prompt, then sends each ticket to the
# queue whose examples share most words with it. Usage: awk -f route.awk PROMPT CASES
BEGIN { FS = "\t"; OFS = "\t" }

# The stems of the longer words of a text.
function stems(text, into,    words, count, i) {
    split("", into)
    count = split(tolower(text), words, /[^a-z]+/)
    for (i = 1; i <= count; i++)
        if (length(words[i]) > 3) into[substr(words[i], 1, 5)] = 1
}

NR == FNR {
    if (sub(/^Ticket: /, "")) stems($0, example)
    if (sub(/^Queue: /, "")) {
        if (!($0 in listed)) { listed[$0] = 1; queues[++queue_count] = $0 }
        for (stem in example) knows[$0, stem] = 1
    }
    next
}

FNR > 1 {
    stems($2, ticket)
    most = -1
    for (i = 1; i <= queue_count; i++) {
        shared = 0
        for (stem in ticket) shared += ((queues[i], stem) in knows)
        if (shared > most) { most = shared; choice = queues[i] }
    }
    print $1, choice, $3
}
