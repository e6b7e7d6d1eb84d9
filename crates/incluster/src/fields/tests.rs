use serde_json::{Value, json};

use super::*;

const HELMS: Writer = Writer::Helm(Omissions::Trusted);

/// `owners` has the `spec` of each manager's `fieldsV1`.
fn live(api_version: &str, spec: &Value, owners: &[(&str, Value)]) -> Value {
    let entries =
        owners.iter().map(|(manager, it)| json!({"manager": manager, "fieldsV1": {"f:spec": it}}));
    json!({"apiVersion": api_version, "metadata": {"managedFields": entries.collect::<Value>()}, "spec": spec})
}

#[test]
fn a_charts_field_is_taken_back_only_from_a_person_or_for_a_new_value() {
    let [old, new] = [1, 2].map(|size| json!({"spec": {"size": size}}));
    for (manager, wanted, expected) in [
        ("kubectl-edit", &old, 1),
        ("k9s", &old, 1),
        ("octant-controller", &old, 9),
        ("helm", &old, 9),
        ("octant-controller", &new, 2),
    ] {
        let live = live("apps/v1", &json!({"size": 9}), &[(manager, json!({"f:size": {}}))]);
        assert_eq!(
            HELMS.merge(&live, Some(&old), wanted).object["spec"]["size"],
            expected,
            "{manager}"
        );
    }
}

#[test]
fn a_blank_that_a_controller_has_filled_in_is_sent_as_it_is_now() {
    let wanted = json!({"spec": {"caBundle": "", "rules": []}});
    let spec = json!({"caBundle": "Cg==", "rules": [{"a": 1}]});
    let live = live("apps/v1", &spec, &[("injector", json!({"f:caBundle": {}, "f:rules": {}}))]);
    let merged = Writer::Keelyard.merge(&live, Some(&stated_by_keelyard(&live)), &wanted);
    assert_eq!((&merged.object, &merged.request["spec"]), (&live, &spec));
}

#[test]
fn a_default_does_not_outlast_the_item_that_it_was_for() {
    let subject = |kind| json!({"spec": {"subjects": [{"name": "a", "kind": kind}]}});
    let spec = json!({"subjects": [{"name": "a", "kind": "User", "apiGroup": "rbac"}]});
    let live = live("apps/v1", &spec, &[("helm", json!({"f:subjects": {}}))]);
    assert_eq!(HELMS.merge(&live, Some(&subject("User")), &subject("User")).object, live);
    let merged = HELMS.merge(&live, Some(&subject("User")), &subject("ServiceAccount"));
    assert_eq!(merged.object["spec"], subject("ServiceAccount")["spec"]);
}

#[test]
fn an_injected_item_keeps_its_place_and_a_dropped_one_goes() {
    let named = |names: &[&str]| json!({"containers": names.iter().map(|it| json!({"name": it})).collect::<Value>()});
    let stated = |names| json!({"spec": named(names)});
    let live = live("apps/v1", &named(&["proxy", "a", "b"]), &[]);
    let merged = HELMS.merge(&live, Some(&stated(&["a", "b"])), &stated(&["a", "c"]));
    assert_eq!(merged.object["spec"], named(&["proxy", "a", "c"]));
}

#[test]
fn an_outline_has_no_value_but_merge_keys() {
    let object =
        json!({"data": {"a": "b"}, "env": [{"name": "A", "value": "secret", "args": ["x"]}]});
    assert_eq!(
        outline(&object).as_deref(),
        Some(r#"{"env":[{"name":"A","value":null,"args":null}]}"#)
    );
    assert_eq!(outline(&object["data"]), None);
}

#[test]
fn what_was_stated_is_found_below_sixty_maps() {
    let nested = |key: &str, leaf| (0..60).fold(leaf, |inner, _| json!({key: inner}));
    let spec = nested("a", json!([{"name": "b"}]));
    let mut live =
        live("example.com/v1", &spec, &[(crate::FIELD_MANAGER, nested("f:a", json!({})))]);
    live["metadata"]["annotations"][STATED] = outline(&json!({"spec": spec})).into();
    assert_eq!(stated_by_keelyard(&live)["spec"], spec);
}

#[test]
fn a_generated_line_does_not_hide_a_real_change_beside_it() {
    let file = |time, size| json!({"file": format!("# {time}\nsize {size}"), "key": time});
    let (live, next, twin) = (file("a", 1), file("b", 1), file("c", 1));
    assert_eq!(purely_generated(&live, &next, &twin), twin);
    let (next, twin) = (file("b", 2), file("c", 2));
    assert_eq!(purely_generated(&live, &next, &twin), json!({"file": next["file"], "key": "c"}));
}
