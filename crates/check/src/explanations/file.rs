//! The explanations of the rules for reading the cluster file and the files that it refers to.

explanations! {
    ALIAS_EXPLOSION:
        "A few nested YAML aliases can expand to gigabytes, so keelyard limits their expanded \
         size, both in each file and in all the files together.",
        "Use fewer aliases (`*name`) inside values that have an anchor (`&name`).";
    DUPLICATE_KEY:
        "A map has the same key twice, and YAML parsers disagree about which value wins.",
        "Remove one of the two keys.";
    DUPLICATE_OBJECT:
        "Two manifests describe the same Kubernetes object, so each would overwrite the other.",
        "Remove one of the two manifests.";
    EMPTY_FILE:
        "The cluster file has no settings. This usually means that it was not saved.",
        "Write a starter file with `keelyard init`.";
    EXTENDS_CYCLE:
        "A file extends itself, directly or through other files, so there is no order in which to \
         merge them.",
        "Remove one `extends` entry from the circle.";
    INVALID_POLICY:
        "IAM would refuse this policy for a role, after the role has been created.",
        "Change the policy as the message says.";
    MISPLACED_REFERENCE:
        "keelyard passes `values` to Helm as they are, so the chart gets a map such as \
         `{env: NAME}` and not the value that it refers to.",
        "Move the entry to `valuesFrom`.";
    NOTHING_TO_RESET:
        "No file that this one extends sets the key, so `!reset` does nothing. The key may be \
         misspelt, and the setting that you meant then stays.",
        "Correct the key, or remove it.";
    OVERRIDDEN_VALUE:
        "`valuesFrom` sets the same Helm value as `values`, and overrides it.",
        "Remove one of the two. Use `!reset` if it comes from a file that this one extends.";
    SAME_CLUSTER:
        "Two files of one run describe the same cluster, or two of its stacks give access to the \
         same principal, so each would undo the other.",
        "Give one of them another `name` or location, or leave it out of the command. Name a \
         principal in only one stack.";
    UNKNOWN_NAMESPACE:
        "An entry of `access` names a namespace that the file does not create. Its RoleBinding \
         cannot be created until that namespace exists.",
        "Correct the name, or add the namespace to `namespaces`.";
    UNKNOWN_OUTPUT:
        "`valuesFrom` names an output that the cluster does not have, or that cannot exist before \
         the add-on is installed.",
        "Use one of the outputs that `keelyard status` shows.";
    INVALID_VALUE:
        "keelyard cannot parse the value, or the target would refuse it.",
        "Change the value as the message says.";
    MISSING_KEY:
        "A required setting is missing, and it has no default.",
        "Add the setting.";
    NO_MANIFESTS:
        "A directory in `manifests` contains no objects. `apply` would delete every object that it \
         previously created from that directory. The usual cause is a failed git checkout.",
        "Restore the files. To delete the objects, remove the entry from `manifests`.";
    NO_TARGET:
        "The file does not say where the cluster runs.",
        "Add one of `eks`, `gke`, `ignition` and `local`.";
    NOT_AN_OBJECT:
        "The Kubernetes API accepts only objects that have a valid `apiVersion`, `kind` and \
         `metadata.name`.",
        "Correct those fields, or move the file out of `manifests`.";
    NOT_UTF8:
        "keelyard reads only UTF-8, and would misread text in any other encoding.",
        "Save the file as UTF-8.";
    SECRET_TOO_LARGE:
        "Kubernetes limits the values of one Secret to 1 MiB in total.",
        "Split the values over several Secrets.";
    SECRET_UNAVAILABLE:
        "An environment variable or a file that should hold a value is missing or empty. `check` \
         reports this as a warning, because `check` is often run without access to secrets.",
        "Set the variable, or correct the path.";
    SYNTAX:
        "The file is not valid YAML or JSON.",
        "Correct the text that the message marks with `^`, or the text just before it.";
    TOO_DEEP:
        "The YAML is nested more than 64 levels deep, which no real configuration needs.",
        "Look for unclosed brackets, or reduce the nesting.";
    TOO_LARGE:
        "One file, or all the files together, exceed a size limit. The message gives the limit.",
        "Check that the paths name the files that you meant.";
    TWO_TARGETS:
        "The file has more than one target, but one file describes one cluster.",
        "Keep only one of `eks`, `gke`, `ignition` and `local`.";
    UNKNOWN_KEY:
        "keelyard has no such setting. Without this error, a misspelt key would be silently \
         ignored.",
        "Correct the spelling, or remove the key.";
    UNREADABLE_FILE:
        "keelyard cannot read a file that it needs. Every file that the cluster file refers to \
         must be a regular file, not a pipe, a socket or a device.",
        "Check the path, which is relative to the file that states it.";
    WRONG_TYPE:
        "The value has the wrong YAML type, such as a list where a map is expected.",
        "Check the indentation, and check that a space follows each colon.";
}
