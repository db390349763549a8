CALL snb.ins1_add_person(
    :personId, :personFirstName, :personLastName, :gender,
    CAST(CAST(:birthday AS timestamptz) AT TIME ZONE 'UTC' AS date),
    :creationDate, :locationIP, :browserUsed, :cityId, '{}', '{}', '{}', '{}', '{}'
)
