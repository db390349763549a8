CALL snb.ins7_add_comment(
    :commentId, :creationDate, :locationIP, :browserUsed, :content, :length, :authorPersonId,
    :countryId, :replyToPostId, :replyToCommentId, '{}'
)
