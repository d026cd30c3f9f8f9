id: unwidened
version: 1
extends: standard@2
reason: Widening moves no estimate, and would double the cost of a study of errors.
safeguards: {widen: false}
