"""Patterns of known growth, in pairs: a slow one, and a similar one that is safe.

A plant is a pattern, or transformations and a pattern. All run on ARGS, with `@rx` unless they name
an operator. A model wrote and labelled them.
"""

Plant = str | tuple[str, str]

PAIRS: dict[str, tuple[Plant, Plant]] = {
    "nested repeats": (r"^(a+)+$", r"^a+$"),
    "words and optional gaps": (r"^(\w+\s?)*$", r"\A\w+(?:\s\w+)*\z"),
    "equal alternatives": (r"^(?:\d|[0-9a-f])+;", r"^(?:\d|[a-f])+;"),
    "an alternative made of others": (r"^(?:ab|cd|abcd)+$", r"^(?:ab|cd|ef)+$"),
    "a mail address": (r"^([a-z0-9]+[._-]?)+@example\.com$", r"^[a-z0-9._-]+@example\.com$"),
    "a quoted string": (r"^'(?:[^']|\x5c.)*'$", r"\A'(?:[^'\x5c]|\x5c.)*'\z"),
    "behind a keyword": (r"(?i)order\s+by\s+(?:\w+\s*,?\s*)+;", r"(?i)order\s+by\s+\w+\s*;"),
    "adjacent repeats": (r"^id=\d+\d+\d+x", r"^id=\d+-\d+-\d+x"),
    "gaps round an option": (r"select\s*,?\s*from", r"select\s*,\s*from"),
    "wildcards in a row": (r"<a.*href.*=.*>x", r"\A<a[^>]*>x"),
    "lazy wildcards": (r"\{\{.*?\|.*?:.*?,.*?\}\}\d", r"\{\{[^{|]*\|[^{}]*\}\}\d"),
    "a repeated group, restarted": (r"(?:\.\./)+etc/\w", r"\.\./etc/\w"),
    "a look ahead at each byte": (r"^(?:(?!.*--).)*;$", r"\A(?:(?!--).)*;\z"),
    "a look behind": (r"(?<=token=)(?:[a-f]+\d*)+&", r"(?<=token=)[a-f0-9]+&"),
    "a backreference": (r"(\w+)\s+\1;", r"\b(\w{1,16})\s\1;"),
    "counted wildcards": (r"^(?:.*,){12}x", r"\A(?:[^,]*,){12}x"),
    "large counted repeats": (r"^(?:[a-z]{1,30}-?){1,30}\.$", r"^(?:[a-z]{1,30}-){1,30}\.$"),
    "white space, unless compressed": (r"=\s*\s*\s*;", ("compressWhitespace", r"=\s*\s*\s*;")),
    "behind a decoder": (
        ("base64Decode", r"^user:(?:\w+:?)+$"),
        ("lowercase", r"^USER:(?:\w+:?)+$"),
    ),
    "gaps that a decoder brings back": (
        ("removeWhitespace urlDecode", r"^(?:\s+)+x"),
        ("urlDecode removeWhitespace", r"^(?:\s+)+x"),
    ),
}

# Rarer syntax, other operators and more transformations.
MORE_PAIRS: dict[str, tuple[Plant, Plant]] = {
    "a path": (r"^/api(?:/?[\w.-]+)*\.json$", r"^/api(?:/[\w-]+)*\.json$"),
    "a host name": (r"^https?://(?:[a-z0-9]+-?\.?)+\.test/", r"^https?://(?:[a-z0-9]+\.)+test/"),
    "case makes two alike": (r"(?i)^x(?:[a-m]|[G-Z])+0", r"^x(?:[a-m]|[G-Z])+0"),
    "POSIX classes": (r"^(?:[[:alpha:]]|[[:xdigit:]])+!", r"^(?:[[:alpha:]]|[[:digit:]])+!"),
    "free spacing": (r"(?x) ^ tag: (?: \w+ ,? )+ ; ", r"(?x) ^ tag: \w+ (?: , \w+ )* ; "),
    "a named reference": (r"(?<q>\w+)-.*\k<q>=", r"\A(?<q>\w+)-\k<q>="),
    "recursion": (r"^(\((?:[^()]+|(?1))*\))$", r"\A(\((?:[^()]++|(?1))*\))\z"),
    "needs a digit ahead": (r"^(?=.*\d)(?:[a-z]+_?)+$", r"\A(?=.*\d)[a-z]+(?:_[a-z]+)*\z"),
    "starts as a look ahead says": (r"^(?=key-)(?:[a-z]+-?)+;", r"^(?=key-)(?:[a-z]+-)+;"),
    "optional copies": (r"^(?:x?){28}x{28}$", r"^x{0,28}yx{28}$"),
    "a long fixed prefix": (r"^[0-9a-f]{40}:(?:\d+,?)+$", r"^[0-9a-f]{40}:(?:\d+,)+$"),
    "comments between words": (
        r"(?i)union(?:\s|/\*.*\*/)+select",
        r"(?i)\Aunion(?:\s|/\*[^*]*\*/)+select",
    ),
    "attributes": (r"<img(?:\s+\w+=\S*|\s)*>!", r"\A<img(?:\s+\w+=\w*)*>!"),
    "a slow alternative among many": (
        r"cat|dog|bird\d+|fish(?:es|e|s)*!|cow",
        r"cat|dog|bird\d+|fish(?:es|y)*!|cow",
    ),
    "matches in the end": (r"^(?:(?:\w+ ?)+:|\w)", r"^(?:\w+:|\w)"),
    "a negated test": (r"!@rx ^(?:[\w ]+,?)*$", r"!@rx \A[\w ]+(?:,[\w ]+)*\z"),
    "every match": (r"@rxGlobal a(?:\w*z)?", r"@rxGlobal a\w*z?"),
    "card numbers": (r"@verifyCC (?:\d+[ -]?){13,16}x", r"@verifyCC \b\d{13,16}\b"),
    "a word boundary": (r"\b(?:\w+\W+)+end\b", r"\b\w+\W+end\b"),
    "a number": (r"^[-+]?\d*\.?\d*(?:e\d+)?$", r"^[-+]?\d+(?:\.\d+)?(?:e\d+)?$"),
    "a conditional": (r"^(<)?(?:\w+\.?)+(?(1)>|;)", r"^(<)?\w+(?:\.\w+)*(?(1)>|;)"),
    "quoted text": (r"\Q$(\E(?:[^)]+|\s)*\)\d", r"\A\Q$(\E[^)]*\)\d"),
    "high bytes": (r"^(?:[\x80-\xff]+|\xc3\xa9)+$", r"^(?:[\xc2-\xdf][\x80-\xbf])+$"),
    "hexadecimal text": (("hexEncode", r"^(?:[0-9a-f]+)+g"), ("hexEncode", r"^(?:[g-z]+)+0")),
    "after a digest": (("hexDecode", r"^(?:\w+\s*)+="), ("sha1 hexEncode", r"^\w*\w*\w*=")),
    "a command line": (("cmdLine", r"^sh(?: ?[a-z]+)+\|"), ("cmdLine", r"^sh(?:[,;]+)+\|")),
    "slashes": (r"^x/+/*/+y", ("normalizePath", r"^x/+/*/+y")),
    "NULs that part spaces": (
        ("compressWhitespace removeNulls", r"^a(?: +)+b"),
        ("removeNulls compressWhitespace", r"^a(?: +)+b"),
    ),
    "trimmed": (("trim", r"(?:\s|\x20)+,x"), ("trim", r"\A(?:\s|\x20)+,x")),
    "entities": (("htmlEntityDecode", r"^(?:&+;?)+#x"), ("length", r"^(?:\d+)+x")),
}

# Like rules in the field, and with safe ones that look slow.
FIELD_PAIRS: dict[str, tuple[Plant, Plant]] = {
    "a script element": (r"(?i)<script\b[^<]*(?:(?!</script>)<[^<]*)*</script>", r"(?i)<script\b"),
    "an event handler": (r"(?i)<\w+(?:\s+[^>]*)*\son\w+=", r"(?i)\bon[a-z]{3,20}\s{0,8}="),
    "a tautology": (r"(?i)'\s*or\s*'?\w*'?\s*=\s*'?\w+--", r"(?i)'\s*or\s+\d+\s*=\s*\d+--"),
    "a list of words": (r"(?i)in\s*\((?:\s*'?\w+'?\s*,?)+\);", r"(?i)\Ain\((?:'\w+',)*'\w+'\);"),
    "a cookie line": (r"^(?:[^=]+=[^;]*;?)+\x00$", r"\A(?:[^=;]+=[^;]*;)+\z"),
    "a version number": (r"Agent/(?:\d+\.?)+ \(", r"Agent/\d+(?:\.\d+)* \("),
    "base64": (r"^(?:[A-Za-z0-9+/]{2,4})*={0,2}$", r"^(?:[A-Za-z0-9+/]{4})*={0,2}$"),
    "a query string": (r"\?(?:&?\w+=?\w*)+#", r"\?\w+=\w*(?:&\w+=\w*)*#"),
    "encoded dots": (r"(?:%2e|\.|%2[ef])+/passwd", r"(?:%2e|\.){2}/passwd"),
    "a template": (r"\$\{(?:[^}]|\$\{[^}]*)*:ldap", r"\A\$\{[^}:]*:ldap"),
    "a trailing group of spaces": (r"(\s|\xa0)+$", r"\s+$"),
    "text, then more text": (r"(?:get|post) .*\d.*[a-f].*[g-z].*;$", r"select.*from"),
    "lazy and nested": (r"^(?:\w+?\s*?)+?!$", r"^\w+?!$"),
    "possessive in the wrong place": (r"^(?:\d+,?+)+;", r"^(?:\d++,?)+;"),
    "an atomic group round too little": (r"^(?:(?>ab)|a|b)+c$", r"^(?>(?:ab|a|b)+)c$"),
    "a repeated reference": (r"^(a+)\1*b", r"^(a)\1*b"),
    "a look ahead from each start": (r"(?=[a-z]*\d)[a-z]x", r"(?=[a-z]{0,20}\d)[a-z]x"),
    "line breaks": (r"(?:\r\n|\r|\n)+Set-Cookie", r"[\r\n]Set-Cookie"),
    "wide counted gaps": (r"a.{0,300}b.{0,300}c.{0,300}d\d", r"a.{0,100}d\d"),
    "JSON": (r"^\{(?:\s*\x22\w+\x22\s*:\s*[^}]+,?)*\}$", r"\A\{(?:\x22\w+\x22:\d+,?)*\}\z"),
    "an upload's name": (r"(?i)(?:\.\w+)+\.php$", r"(?i)\.ph(?:p\d?|tml)$"),
    "deep in optional groups": (r"k(?:e(?:y(?:=(?:[0-9]+-?)+z)?)?)?!", r"k(?:e(?:y=[0-9]+z)?)?!"),
    "stripped comments": (
        ("replaceComments", r"or +( +)+1"),
        ("replaceComments compressWhitespace", r"or +( +)+1"),
    ),
    "capitals": (("uppercase", r"^(?:[A-Z]+_?)+=$"), ("uppercase", r"^(?:[a-z]+_?)+=$")),
    "twice decoded": (("urlDecodeUni urlDecodeUni", r"^(?:%+\+?)+!"), ("md5", r"(?:%+\+?)+!")),
}

SETS = {"First set": PAIRS, "Second set": MORE_PAIRS, "Third set": FIELD_PAIRS}


def rule(number: int, plant: Plant) -> str:
    transformations, pattern = ("", plant) if isinstance(plant, str) else plant
    operator = pattern if pattern.startswith(("@", "!@")) else f"@rx {pattern}"
    actions = "".join(f",t:{name}" for name in transformations.split())
    return f'SecRule ARGS "{operator}" "id:{number},phase:2,deny,t:none{actions}"\n'
