# Recorded cases and expressions whose answers differ from the real server's, under the reason.
Pod Security is not enforced:
  [pod_security-0, pod_security-1, pod_security-2, pod_security-3, pod_security-4, pod_security-5, pod_security-6,
  pod_security-7, pod_security-8, pod_security-9, pod_security-10, pod_security-11, pod_security-12, pod_security-13,
  pod_security-14, pod_security-15, pod_security-16, pod_security-17, pod_security-18, pod_security-19,
  pod_security-20, pod_security-21, pod_security-22, pod_security-23, pod_security-24, pod_security-25,
  pod_security-26, pod_security-27, pod_security-28, pod_security-29, pod_security-30, pod_security-31,
  pod_security-32, pod_security-33, pod_security-34, pod_security-35, pod_security-36, pod_security-37,
  pod_security-38, pod_security-39, pod_security-40, pod_security-41, pod_security-42, pod_security-43,
  pod_security-44, pod_security-45,
  pod_security-46, pod_security-47, pod_security-48, pod_security-49, pod_security-50,
  pod_security-51, pod_security-52, pod_security-53, pod_security-54, pod_security-55, pod_security-56,
  pod_security-57, pod_security-58, pod_security-59, pod_security-60, pod_security-61, pod_security-62,
  pod_security-63, pod_security-64, pod_security-65, pod_security-66, pod_security-67, pod_security-68,
  pod_security-69, pod_security-70, pod_security-71, pod_security-72, pod_security-73, pod_security-74,
  pod_security-75, pod_security-76, pod_security-77, pod_security-78, pod_security-79]

There is no ServiceAccount plugin:
  [service_account-0, service_account-1, service_account-2, service_account-3, service_account-4, service_account-5,
  service_account-6, service_account-7, service_account-8, service_account-9, service_account-10, service_account-11,
  service_account-12, service_account-13, service_account-14, service_account-15, service_account-16,
  service_account-17, service_account-18, service_account-19]

The types inside a list of lists are not checked: [written-cel-170]

It can't be evaluated, and warns:
- "'%e'.format([1234.5]) == '1.234500e+03'"
