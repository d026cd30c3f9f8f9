"""What spreadsheets write for true, false and a failed formula, in their several languages."""

import re

_TRUE = (
    "true t yes y wahr ja vrai oui verdadero sí si vero sì verdadeiro sim waar sant sann sand "
    "tosi prawda pravda igaz doğru истина да"
)
_FALSE = (
    "false f no n falsch nein faux non falso não onwaar nee falskt usann falsk nej "
    "epätosi fałsz nepravda hamis yanliş yanlış ложь нет"
)
FLAGS = dict.fromkeys(_TRUE.split(), 1.0) | dict.fromkeys(_FALSE.split(), 0.0)
"""1 or 0 for each word, in lower case."""

# #REF!, #DIV/0!, #NAME?, #SPILL! and their translations have one shape.
_SHAPE = re.compile(r"#[¡¿]?[^\W\d_]{3,}(?:[ /_.]\w+)?[!?]")
_OTHERS = {"#N/A", "#NV", "#N/B", "#N/D", "#Н/Д", "#GETTING_DATA"}


def is_spreadsheet_error(text: str) -> bool:
    return text in _OTHERS or (text.isupper() and bool(_SHAPE.fullmatch(text)))
