"""SecLang in Python: rules compile to a plan over pure transformations and operators."""
