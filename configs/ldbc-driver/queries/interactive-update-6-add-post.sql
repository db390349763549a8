CALL snb.ins6_add_post(
    :postId, :imageFile, :creationDate, :locationIP, :browserUsed, :language, :content, :length,
    :authorPersonId, :forumId, :countryId, '{}'
)
